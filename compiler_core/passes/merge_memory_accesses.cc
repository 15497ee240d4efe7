// Loads merge at the first of them, and stores at the last. Neither passes control flow, or any
// other access that it might not commute with.

#include <bit>
#include <vector>

#include "compiler_core/ir/rewriter.h"
#include "compiler_core/passes/passes.h"
#include "compiler_core/passes/value_facts.h"

namespace kiln::passes {
namespace {

using namespace ir;

constexpr int64_t kMaxBytes = 16;
// A merged access holds registers for longer, so its parts must be near each other.
constexpr size_t kMaxDistance = 96;

// Accesses of words that become one.
struct Group {
  Values members;
  Value index = kNoValue;
  // The constant parts of the offsets.
  int64_t begin = 0;
  int64_t end = 0;
};

int64_t constant_offset(const Function& function, Value access) {
  return static_cast<int32_t>(split_offset(function, function.operand(access, 1)).constant);
}

class Groups {
 public:
  Groups(const Function& function, MergeOptions options)
      : function_(function),
        options_(options),
        used_(find_used_components(function)),
        numbers_(function) {
    for (const Value value : function.all()) {
      const Op op = function.op(value);
      if (is_mergeable(value)) {
        add(value);
      } else if (has(op, kStructural) && op != Op::kNop) {
        open_.clear();
      } else if (function.has_effect(value) ||
                 ((op == Op::kLoad || op == Op::kImage) && !function.is_pure(value))) {
        close_if([&](const Group& group) { return !function.is_pure(group.members.front()); });
      }
    }
  }

  bool changes_any() const { return changes_any_; }
  const Group* of(Value value) const {
    return numbers_[value] ? &groups_[*numbers_[value]] : nullptr;
  }

 private:
  Type type_of(Value access) const {
    return function_.type(function_.op(access) == Op::kLoad ? access
                                                            : function_.operand(access, 2));
  }
  MemoryAccess access_of(Value access) const { return function_[access].as<MemoryAccess>(); }

  bool is_mergeable(Value value) const {
    const Op op = function_.op(value);
    return (op == Op::kStore || (op == Op::kLoad && used_[value] != 0)) &&
           type_of(value).bits() == 32 && access_of(value).visibility != Visibility::kCoherent;
  }

  void close_if(auto&& test) {
    std::erase_if(open_, [&](uint32_t number) { return test(groups_[number]); });
  }

  Group group_of_one(Value access) const {
    const int64_t offset = constant_offset(function_, access);
    const uint32_t all = (1U << type_of(access).components()) - 1;
    const uint32_t words = function_.op(access) == Op::kLoad ? used_[access] : all;
    return {{access},
            split_offset(function_, function_.operand(access, 1)).index,
            offset + int64_t{4} * std::countr_zero(words),
            offset + int64_t{4} * std::bit_width(words)};
  }

  bool have_one_origin(const Group& x, const Group& y) const {
    const Value first = x.members.front();
    const Value second = y.members.front();
    return x.index == y.index && function_.operand(first, 0) == function_.operand(second, 0) &&
           access_of(first).space == access_of(second).space;
  }

  // A load that has joined a group passes all that came after the group's first.
  bool conflict(const Group& earlier, const Group& later) const {
    const Value first = earlier.members.front();
    const Value second = later.members.front();
    if (function_.is_pure(first) || function_.is_pure(second)) return false;
    if (function_.op(first) == Op::kLoad && function_.op(second) == Op::kLoad) return false;
    const auto memory_of = [&](Value access) {
      const Space space = access_of(access).space;
      return space == Space::kGlobal ? Space::kStorage : space;
    };
    if (memory_of(first) != memory_of(second)) return false;
    const bool are_stores = function_.op(first) == function_.op(second);
    return !are_stores || !have_one_origin(earlier, later) ||
           (earlier.begin < later.end && later.begin < earlier.end);
  }

  bool can_join(const Group& group, const Group& next) const {
    const Value first = group.members.front();
    const Value second = next.members.front();
    const int64_t begin = std::min(group.begin, next.begin);
    const int64_t end = std::max(group.end, next.end);
    if (function_.op(first) != function_.op(second) || !have_one_origin(group, next) ||
        access_of(first).visibility != access_of(second).visibility || end - begin > kMaxBytes ||
        (next.begin - group.begin) % 4 != 0) {
      return false;
    }
    if (function_.op(first) == Op::kStore && group.end != next.begin && next.end != group.begin)
      return false;
    const int64_t row = known_alignment(function_, group.index);
    const Space space = access_of(first).space;
    const bool keeps_rows =
        space == Space::kScratch ||
        (options_.keeps_uniform_slots && (space == Space::kUniform || space == Space::kPush));
    return !keeps_rows || (begin & -row) == ((end - 1) & -row);
  }

  void add(Value access) {
    const Group next = group_of_one(access);
    changes_any_ |= next.end - next.begin != type_of(access).bytes();
    close_if([&](const Group& group) {
      return group.members.front() + kMaxDistance < access || conflict(group, next);
    });
    const auto found = std::ranges::find_if(
        open_, [&](uint32_t number) { return can_join(groups_[number], next); });
    if (found == open_.end()) {
      numbers_[access] = open_.emplace_back(groups_.size());
      groups_.push_back(next);
      return;
    }
    numbers_[access] = *found;
    Group& group = groups_[*found];
    group.members.push_back(access);
    group.begin = std::min(group.begin, next.begin);
    group.end = std::max(group.end, next.end);
    changes_any_ = true;
  }

  const Function& function_;
  const MergeOptions options_;
  const ValueMap<uint16_t> used_;
  std::vector<Group> groups_;
  ValueMap<std::optional<uint32_t>> numbers_;
  // Those that another access may still join.
  std::vector<uint32_t> open_;
  bool changes_any_ = false;
};

class Merger : public Rewriter {
 public:
  Merger(Builder& builder, const Function& function, const Groups& groups)
      : Rewriter(builder, function), groups_(groups) {}

 private:
  void visit(Value statement) override {
    const Group* group = groups_.of(statement);
    if (group == nullptr) return copy(statement);
    if (source.op(statement) == Op::kLoad && statement == group->members.front()) load(*group);
    if (source.op(statement) == Op::kStore && statement == group->members.back()) store(*group);
  }

  static size_t words_of(const Group& group) { return (group.end - group.begin) / 4; }
  int64_t first_word(const Group& group, Value member) const {
    return (constant_offset(source, member) - group.begin) / 4;
  }

  Value emit(const Group& group, Type type, Operands stored) {
    const Value first = group.members.front();
    const Value fixed = b.i32(static_cast<uint32_t>(group.begin));
    Values operands{map(source.operand(first, 0)),
                    group.index == kNoValue ? fixed : b.iadd(map(group.index), fixed)};
    operands.insert(operands.end(), stored.begin(), stored.end());
    const auto own = source[first].as<MemoryAccess>();
    return b.emit(source.op(first), type, operands,
                  MemoryAccess{.space = own.space, .visibility = own.visibility, .align = 4});
  }

  void load(const Group& group) {
    const Value whole =
        emit(group, source.type(group.members.front()).widened(words_of(group)), {});
    for (const Value member : group.members) {
      const Type type = source.type(member);
      Values components(type.components());
      for (auto word = static_cast<size_t>(first_word(group, member)); Value& part : components) {
        part = word < words_of(group) ? b.bitcast(type.scalar(), b.extract(whole, word))
                                      : b.undef(type.element());
        ++word;
      }
      bind(member, b.vector(components));
    }
  }

  void store(const Group& group) {
    const Scalar scalar = source.type(source.operand(group.members.front(), 2)).scalar();
    Values words(words_of(group));
    for (const Value member : group.members) {
      int64_t word = first_word(group, member);
      for (const Value part : b.components(map(source.operand(member, 2))))
        words[word++] = b.bitcast(scalar, part);
    }
    emit(group, kVoid, {b.vector(words)});
  }

  const Groups& groups_;
};

}  // namespace

bool merge_memory_accesses(Shader& shader, MergeOptions options) {
  if (!shader.entry().contains(Op::kLoad) && !shader.entry().contains(Op::kStore)) return false;
  const Groups groups(shader.entry(), options);
  if (groups.changes_any()) rewrite<Merger>(shader.entry(), groups);
  return groups.changes_any();
}

}  // namespace kiln::passes
