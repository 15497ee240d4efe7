#include "compiler_core/spirv/translate/translate.h"

#include <absl/container/flat_hash_set.h>

#include "compiler_core/spirv/translate/constant_operations.h"
#include "compiler_core/spirv/translate/frame.h"
#include "compiler_core/spirv/translate/function.h"
#include "compiler_core/spirv/translate/kernel_arguments.h"
#include "compiler_core/spirv/translate/launch.h"

namespace kiln::spirv {
namespace to_ir {
namespace {

using enum spv::Op;

// In order, as an array's length may come from specialisation.
void read_declarations(Translation& translation) {
  const bool is_kernel = translation.catalogue.is_kernel();
  for (const Instruction instruction : translation.catalogue.declarations()) {
    if (instruction.op() == OpSpecConstantOp) {
      fold_constant_operation(translation, instruction);
    } else if (instruction.op() == OpVariable && !is_kernel) {
      translation.globals.declare(instruction);
    } else {
      translation.types.declare(instruction, translation.constants);
    }
    if (is_kernel) translation.addresses.note(instruction);
  }
}

void add_function(Translation& translation, const FunctionCode& code) {
  ir::Function function = translate_function(translation, code);
  translation.instructions_built += function.size();
  translation.functions[code.id] = translation.shader.add(std::move(function));
}

// Callees first.
void add_reached_functions(Translation& translation, const FunctionCode& root) {
  struct Visit {
    const FunctionCode* code;
    size_t next = 0;
  };
  const Catalogue& catalogue = translation.catalogue;
  absl::flat_hash_set<Id> started = {root.id};
  std::vector<Visit> path = {{&root}};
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

// A new entry function reads a kernel's arguments. For a shader it initialises variables, as only
// at the end is it known which need that.
void add_prologue(Translation& translation, const FunctionCode& entry) {
  const Plan no_plan;
  Frame frame(translation, no_plan, {}, translation.level);
  Values arguments;
  if (translation.catalogue.is_kernel()) {
    arguments = read_kernel_arguments(frame, entry);
  } else {
    translation.globals.build_prologue(frame);
  }
  frame.b.call(translation.functions.at(entry.id), arguments, {});
  translation.shader.add(frame.b.finish());
}

void begin_shader(Translation& translation, Stage stage) {
  translation.shader = {.launch = read_launch(stage, translation.catalogue, translation.constants)};
  translation.shader.lowered.keeps_subnormals = translation.float_controls.keeps(ir::Scalar::kF32);
  translation.shader.kernel.traits.address_bits = translation.catalogue.address_bits();
  translation.types.forget_shapes();
  translation.kernel_storage.forget_places();
  translation.functions.clear();
  translation.leaves_handled = 0;
  translation.instructions_built = 0;
}

}  // namespace
}  // namespace to_ir

ir::Shader translate(const Module& module, const EntryPoint& entry_point,
                     const Specialisation& specialisation, ir::Simplification level) {
  to_ir::Translation translation{{module, entry_point}, specialisation, level};
  to_ir::read_declarations(translation);
  to_ir::begin_shader(translation, entry_point.stage);
  const to_ir::Catalogue& catalogue = translation.catalogue;
  const to_ir::FunctionCode& entry = catalogue.function(catalogue.entry_function());
  to_ir::add_reached_functions(translation, entry);
  if (catalogue.is_kernel() || translation.globals.need_prologue()) {
    to_ir::add_prologue(translation, entry);
  }
  if (!catalogue.is_kernel()) translation.interface.add_declared_outputs();
  return std::move(translation.shader);
}

struct KernelLibrary::Index {
  explicit Index(const Module& module)
      : translation{to_ir::Catalogue(module), defaults, ir::Simplification::kFull} {}

  Specialisation defaults;
  to_ir::Translation translation;
};

KernelLibrary::KernelLibrary(const Module& module) : index_(std::make_unique<Index>(module)) {
  if (!index_->translation.catalogue.is_kernel()) refuse_invalid("the library is no Kernel module");
  to_ir::read_declarations(index_->translation);
}

KernelLibrary::~KernelLibrary() = default;

ir::Shader KernelLibrary::translate(std::string_view name) {
  to_ir::Translation& translation = index_->translation;
  to_ir::begin_shader(translation, Stage::kKernel);
  to_ir::add_reached_functions(translation, translation.catalogue.exported_function(name));
  return std::move(translation.shader);
}

}  // namespace kiln::spirv
