#include "compiler_core/spirv/translate/translate.h"

#include <absl/container/flat_hash_set.h>

#include "compiler_core/spirv/translate/constant_operations.h"
#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/function.h"
#include "compiler_core/spirv/translate/launch.h"

namespace kiln::spirv {
namespace to_ir {
namespace {

using enum spv::Op;

// In order, as an array's length may come from specialisation.
void read_declarations(Translation& translation) {
  for (const Instruction instruction : translation.catalogue.declarations()) {
    if (instruction.op() == OpSpecConstantOp) {
      fold_constant_operation(translation, instruction);
    } else if (instruction.op() == OpVariable) {
      translation.globals.declare(instruction);
    } else {
      translation.types.declare(instruction, translation.constants);
    }
  }
}

void add_function(Translation& translation, const FunctionCode& code) {
  ir::Function function = translate_function(translation, code);
  translation.functions[code.id] = translation.shader.add(std::move(function));
}

// Callees first.
void add_reached_functions(Translation& translation) {
  struct Visit {
    const FunctionCode* code;
    size_t next = 0;
  };
  const Catalogue& catalogue = translation.catalogue;
  absl::flat_hash_set<Id> started = {catalogue.entry_function()};
  std::vector<Visit> path = {{&catalogue.function(catalogue.entry_function())}};
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next == visit.code->callees.size()) {
      add_function(translation, *visit.code);
      path.pop_back();
      continue;
    }
    const Id callee = visit.code->callees[visit.next++];
    if (started.insert(callee).second) {
      path.push_back({&catalogue.function(callee)});
    } else if (!translation.functions.contains(callee)) {
      refuse_invalid("the function " + catalogue.describe(callee) + " is recursive");
    }
  }
}

// Which variables need initialising is known only at the end, so a new entry function does it.
void add_prologue(Translation& translation) {
  const Plan no_plan;
  Frame frame(translation, no_plan, {}, translation.level);
  translation.globals.build_prologue(frame);
  frame.b.call(translation.functions.at(translation.catalogue.entry_function()), {}, {});
  translation.shader.add(frame.b.finish());
}

}  // namespace
}  // namespace to_ir

ir::Shader translate(const Module& module, const EntryPoint& entry_point,
                     const Specialisation& specialisation, ir::Simplification level) {
  to_ir::Translation translation{{module, entry_point}, specialisation, level};
  to_ir::read_declarations(translation);
  translation.shader.launch =
      to_ir::read_launch(entry_point.stage, translation.catalogue, translation.constants);
  to_ir::add_reached_functions(translation);
  if (translation.globals.need_prologue()) to_ir::add_prologue(translation);
  translation.interface.add_declared_outputs();
  return std::move(translation.shader);
}

}  // namespace kiln::spirv
