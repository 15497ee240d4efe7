#include "compiler_core/passes/io_slots.h"

#include <map>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/local_memory.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/pieces.h"
#include "compiler_core/passes/value_facts.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {
namespace {

using namespace ir;

bool reads_input(const Instr& instr) {
  return loads_io(instr.op) && instr.as<IoAccess>().mode == Mode::kInput;
}

// What each word of a slot holds, for a value of some type.
Scalar word_scalar(Type type) {
  return type.bits() == 16 || type.bits() == 32 ? type.scalar() : Scalar::kI32;
}

// A variable of just the slot in which an access has one of its words.
Variable slot_of(const Shader& shader, IoAccess access, uint32_t word) {
  const Variable& whole = variable_at(shader, access);
  const uint32_t row = access.base - whole.driver_location + (access.word + word) / 4;
  return {.mode = whole.mode,
          .slot = {whole.slot.builtin, static_cast<uint16_t>(whole.slot.index + row)},
          .interpolation = whole.interpolation,
          .sample_point = whole.sample_point,
          .medium_precision = whole.medium_precision};
}

void store_outputs(Builder& b, Shader& shader, std::span<const Output> outputs) {
  for (const Output& output : outputs) {
    const IoAccess access = declare_slot(shader, output.variable, b.type(output.value));
    b.emit(Op::kStoreIo, kVoid, {b.i32(0), b.i32(0), output.value}, access);
  }
}

class SlotSplitter : public Rewriter {
 public:
  SlotSplitter(Builder& builder, const Function& function, Shader& shader, const Shader& old)
      : Rewriter(builder, function), shader_(shader), old_(old) {
    for (const Value value : function.all()) {
      if (!reads_input(function[value])) continue;
      for_used_words(value, [&](Input& input, uint32_t, uint32_t place) {
        input.words = std::max(input.words, place + 1);
      });
    }
    for (auto& [key, input] : inputs_)
      input.access = declare_slot(shader, input.variable, Type(std::get<Scalar>(key), input.words));
  }

 private:
  struct Input {
    Variable variable;
    uint32_t words = 0;
    IoAccess access;
  };
  using InputKey = std::tuple<exec::Slot, Scalar, exec::Interpolation, exec::SamplePoint, bool>;
  struct Stored {
    Variable variable;
    Values words;
  };

  // Calls `visit` with the input, the word of the loaded value, and its place in the slot.
  void for_used_words(Value load, auto&& visit) {
    const Type type = source.type(load);
    const auto access = source[load].as<IoAccess>();
    for (uint32_t word = 0; word < io_words(type); ++word) {
      if ((used_[load] >> (word / io_words(type.element())) & 1U) == 0) continue;
      const Variable slot = slot_of(old_, access, word);
      const InputKey key{slot.slot, word_scalar(type), slot.interpolation, slot.sample_point,
                         slot.medium_precision};
      visit(inputs_.try_emplace(key, Input{slot}).first->second, word, (access.word + word) % 4);
    }
  }

  void visit(Value statement) override {
    if (source.type(statement) == kRef) return;
    if (reads_input(source[statement])) return bind(statement, load(statement));
    if (source.op(statement) == Op::kStoreIo) return note_store(statement);
    if (is_return(source, statement)) store_all();
    copy(statement);
  }

  Value load(Value old) {
    const Type type = source.type(old);
    const Type scalar = word_scalar(type);
    Values words(io_words(type), b.undef(scalar));
    const Input* loaded = nullptr;
    Value slot = kNoValue;
    for_used_words(old, [&](const Input& input, uint32_t word, uint32_t place) {
      if (std::exchange(loaded, &input) != &input) {
        IoAccess access = input.access;
        access.point = source[old].as<IoAccess>().point;
        slot = b.emit(source.op(old), scalar.widened(input.words), map_operands(old), access);
      }
      words[word] = b.extract(slot, place);
    });
    if (type.bits() == 64) return join_pieces(b, type, words);
    if (type.bits() < 16) {
      for (Value& word : words) word = from_words(b, type.element(), word);
    }
    return b.vector(words);
  }

  void note_store(Value store) {
    const Value value = map(source.operand(store, 2));
    const Type type = b.type(value);
    const auto access = source[store].as<IoAccess>();
    const Values words =
        type.bits() == 64 ? split_into(b, Scalar::kI32, value) : b.components(value);
    for (uint32_t word = 0; word < words.size(); ++word) {
      const Variable slot = slot_of(old_, access, word);
      Stored& stored = outputs_.try_emplace(slot.slot, Stored{slot}).first->second;
      stored.variable.medium_precision &= slot.medium_precision;
      const size_t place = (access.word + word) % 4;
      if (stored.words.size() <= place) stored.words.resize(place + 1, kNoValue);
      stored.words[place] = type.bits() < 16 ? to_words(b, words[word]) : words[word];
    }
  }

  void store_all() {
    std::vector<Output> outputs;
    for (auto& [slot, stored] : outputs_) {
      const Type type = b.type(stored.words.back());
      for (Value& word : stored.words) {
        if (word != kNoValue && b.type(word).bits() != type.bits())
          refuse_unsupported("outputs of different widths share a location");
        word = word == kNoValue ? b.zero(type) : b.bitcast(type.scalar(), word);
      }
      outputs.push_back({stored.variable, b.vector(stored.words)});
    }
    store_outputs(b, shader_, outputs);
    outputs_.clear();
  }

  Shader& shader_;
  const Shader& old_;
  const ValueMap<uint16_t> used_ = find_used_components(source);
  std::map<InputKey, Input> inputs_;
  std::map<exec::Slot, Stored> outputs_;
};

class OutputCollector : public Rewriter {
 public:
  OutputCollector(Builder& builder, const Function& function, Shader& shader, OutputEditor edit)
      : Rewriter(builder, function), shader_(shader), edit_(edit) {}

 private:
  void visit(Value statement) override {
    if (source.op(statement) == Op::kStoreIo) {
      outputs_.push_back({variable_at(shader_, source[statement].as<IoAccess>()),
                          map(source.operand(statement, 2))});
      return;
    }
    if (is_return(source, statement) && !outputs_.empty()) {
      edit_(b, outputs_);
      std::erase_if(shader_.variables, [](const Variable& v) { return v.mode == Mode::kOutput; });
      store_outputs(b, shader_, std::exchange(outputs_, {}));
    }
    copy(statement);
  }

  Shader& shader_;
  OutputEditor edit_;
  std::vector<Output> outputs_;
};

}  // namespace

const Variable& variable_at(const Shader& shader, IoAccess access) {
  const Variable* found = nullptr;
  for (const Variable& variable : shader.variables) {
    if (variable.mode == access.mode && variable.per_vertex == access.per_vertex &&
        variable.driver_location <= access.base &&
        (found == nullptr || variable.driver_location > found->driver_location)) {
      found = &variable;
    }
  }
  if (found == nullptr) internal_error("an access is in no input or output");
  return *found;
}

IoAccess declare_slot(Shader& shader, Variable variable, Type type) {
  variable.shape = shader.shapes.value(type);
  variable.driver_location = std::ranges::count(shader.variables, variable.mode, &Variable::mode);
  shader.add(variable);
  return {
      .base = static_cast<uint16_t>(variable.driver_location), .range = 1, .mode = variable.mode};
}

void edit_outputs(Shader& shader, OutputEditor edit) {
  rewrite<OutputCollector>(shader.entry(), shader, edit);
}

bool split_io_into_slots(Shader& shader) {
  const Shader old{.variables = shader.variables};
  const auto is_io = [](const Variable& variable) {
    return variable.mode == Mode::kInput || variable.mode == Mode::kOutput;
  };
  if (std::erase_if(shader.variables, is_io) == 0) return false;
  rewrite<SlotSplitter>(shader.entry(), shader, old);
  return true;
}

}  // namespace kiln::passes
