// Lays a module out in an order that depends only on what it means.
//
// Types and constants come in order of first use, because debug information adds some and moves
// others. Ids are numbered in order of definition, and lists whose order means nothing are sorted.

#include <algorithm>

#include "compiler_core/spirv/normalise/steps.h"
#include "compiler_core/support/refusal.h"

namespace kiln::spirv {
namespace {

using enum spv::Op;

bool is_type(spv::Op op) { return op >= OpTypeVoid && op <= OpTypePipe; }

bool matters_only_if_used(spv::Op op) {
  return is_type(op) || (op >= OpConstantTrue && op <= OpConstantNull) || op == OpUndef ||
         op == OpSpecConstantComposite || op == OpSpecConstantOp || op == OpString ||
         op == OpExtInstImport;
}

// Finds the declarations that a module needs, each after those that it refers to.
class DeclarationOrder {
 public:
  explicit DeclarationOrder(const Draft& draft) : draft_(draft), states_(draft.bound()) {
    const Sections& sections = draft.sections;
    for (const Place place : sections.declarations) {
      states_[draft.result_of(place)].progress = Progress::kUnused;
    }
    for (const Place place : sections.forward_pointers) states_[draft[place].id(1)].forward = place;
  }

  Places find() && {
    const Sections& sections = draft_.sections;
    for (const Place place : sections.declarations) {
      if (!matters_only_if_used(draft_[place].op())) use(draft_.result_of(place));
    }
    for (const Places& function : sections.functions) {
      for (const Place place : function) use_operands(place);
    }
    for (const Place place : sections.entry_points) use_operands(place);
    for (const Place place : sections.execution_modes) use_operands(place);
    for (const Place place : sections.decorations) {
      if (keeps_operands(draft_[place])) use_operands(place);
    }
    return std::move(order_);
  }

 private:
  enum class Progress : uint8_t { kNotADeclaration, kUnused, kStarted, kPlaced };
  struct State {
    Place forward;
    Progress progress;
    bool announced;
  };
  struct Visit {
    Id id;
    uint32_t next_word = 1;
  };

  // A constant marked as the workgroup's size has its effect without being used.
  static bool keeps_operands(Instruction decoration) {
    return decoration.op() == OpDecorateId || decorates_with(decoration, spv::Decoration::BuiltIn);
  }

  void use_operands(Place place) {
    draft_.for_each_id(place, [&](Id id) { use(id); });
  }

  void use(Id id) {
    start(id);
    while (!stack_.empty() || !announced_.empty()) {
      if (stack_.empty()) {
        start(announced_.back());
        announced_.pop_back();
      } else {
        step();
      }
    }
  }

  void start(Id id) {
    if (states_[id].progress != Progress::kUnused) return;
    states_[id].progress = Progress::kStarted;
    stack_.push_back({id});
  }

  // Looks at one more word of the innermost declaration, or places it.
  void step() {
    const Id id = stack_.back().id;
    const uint32_t word = stack_.back().next_word++;
    const Place place = draft_.place_of(id);
    const Instruction declaration = draft_[place];
    if (word == declaration.size()) {
      states_[id].progress = Progress::kPlaced;
      order_.push_back(place);
      stack_.pop_back();
    } else if (draft_.is_id(place, word) && word != draft_.result_word(place)) {
      need(declaration.id(word), declaration.op());
    }
  }

  void need(Id id, spv::Op user) {
    State& state = states_[id];
    if (state.progress == Progress::kPlaced) return;
    if (state.forward != Place::kNowhere && is_type(user)) {
      if (std::exchange(state.announced, true)) return;
      order_.push_back(state.forward);
      announced_.push_back(id);
    } else if (state.progress == Progress::kStarted) {
      refuse_invalid(draft_.describe(id) + " is defined in terms of itself");
    } else {
      start(id);
    }
  }

  const Draft& draft_;
  IdTable<State> states_;
  std::vector<Visit> stack_;
  // Pointers that have been declared forward, and must still be defined.
  std::vector<Id> announced_;
  Places order_;
};

class Writer {
 public:
  explicit Writer(const Draft& draft) : draft_(draft), new_ids_(draft.bound()) {
    for (const Place place : DeclarationOrder(draft).find()) {
      const spv::Op op = draft[place].op();
      (op == OpExtInstImport ? imports_ : op == OpString ? strings_ : globals_).push_back(place);
    }
  }

  Module write() && {
    const Sections& sections = draft_.sections;
    number_ids();
    const auto bound = static_cast<uint32_t>(module_.origin.ids.size());
    module_.words.reserve(static_cast<size_t>(draft_.end()));
    module_.words.assign({spv::MagicNumber, draft_.version(), 0, bound, 0});

    write_sorted(sections.capabilities);
    write_sorted(sections.extensions);
    write_all(imports_);
    write_all(sections.memory_model);
    for (const Place place : sections.entry_points) write_entry_point(place);
    write_sorted(sections.execution_modes);
    write_all(strings_);
    write_sorted(decorations_of_kept_ids());
    write_all(globals_);
    for (const Places& function : sections.functions) write_all(function);
    record_names();
    return std::move(module_);
  }

 private:
  void number_ids() {
    module_.origin.ids = {Id{}};
    number(imports_);
    number(strings_);
    number(globals_);
    for (const Places& function : draft_.sections.functions) number(function);
  }

  void number(const Places& places) {
    for (const Place place : places) {
      const Id id = draft_.result_of(place);
      if (id == Id{}) continue;
      new_ids_[id] = static_cast<Id>(module_.origin.ids.size());
      module_.origin.ids.push_back(id);
    }
  }

  bool is_kept(Id id) const { return draft_.is_defined(id) && new_ids_[id] != Id{}; }

  Places decorations_of_kept_ids() const {
    Places kept = draft_.sections.decorations;
    std::erase_if(kept, [&](Place place) { return !is_kept(draft_[place].id(1)); });
    return kept;
  }

  uint32_t renumber(Id id) const {
    if (new_ids_[id] == Id{}) refuse_invalid(draft_.describe(id) + " cannot be an operand");
    return static_cast<uint32_t>(new_ids_[id]);
  }

  void append(Place place, std::vector<uint32_t>& words) const {
    const Instruction instruction = draft_[place];
    for (size_t i = 0; i < instruction.size(); ++i) {
      words.push_back(draft_.is_id(place, i) ? renumber(instruction.id(i)) : instruction[i]);
    }
  }

  void write_all(const Places& places) {
    for (const Place place : places) append(place, module_.words);
  }

  // Leaves out repeats too.
  void write_sorted(const Places& places) {
    std::vector<uint32_t> words;
    for (const Place place : places) append(place, words);
    std::vector<Instruction> sorted;
    sorted.reserve(places.size());
    for (const Instruction instruction : Instructions(words)) sorted.push_back(instruction);

    const auto before = [](Instruction a, Instruction b) {
      return a[1] != b[1] ? a[1] < b[1]
                          : std::ranges::lexicographical_compare(a.words(), b.words());
    };
    std::ranges::sort(sorted, before);
    for (size_t i = 0; i < sorted.size(); ++i) {
      if (i > 0 && !before(sorted[i - 1], sorted[i])) continue;
      std::ranges::copy(sorted[i].words(), std::back_inserter(module_.words));
    }
  }

  void write_entry_point(Place place) {
    std::vector<uint32_t>& words = module_.words;
    const size_t start = words.size();
    append(place, words);
    const auto interface = words.begin() + start + 3 + word_count(draft_[place].string(3));
    std::sort(interface, words.end());
    words.erase(std::unique(interface, words.end()), words.end());
    words[start] = first_word(OpEntryPoint, words.size() - start);
  }

  void record_names() {
    for (const Place place : draft_.sections.names) {
      const Instruction name = draft_[place];
      if (is_kept(name.id(1)) && !name.string(2).empty()) {
        module_.origin.names.try_emplace(new_ids_[name.id(1)], name.string(2));
      }
    }
  }

  const Draft& draft_;
  IdTable<Id> new_ids_;
  Places imports_;
  Places strings_;
  Places globals_;
  Module module_;
};

}  // namespace

Module write_normal_form(const Draft& draft) { return Writer(draft).write(); }

}  // namespace kiln::spirv
