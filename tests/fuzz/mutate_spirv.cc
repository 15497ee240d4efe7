// Changes instructions as the grammar allows, and gives each id in them a value of the type that it
// had. So many results are valid, and reach the translator.

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <optional>

#include "compiler_core/spirv/grammar.h"
#include "compiler_core/spirv/instruction.h"
#include "compiler_core/spirv/normalise/read.h"
#include "compiler_core/support/status.h"
#include "tests/fuzz/mutate.h"

namespace kiln::fuzz {
namespace {

using spirv::Operand;
using Kind = Operand::Kind;
using enum spv::Op;

struct Word {
  uint32_t value;
  Kind kind = Kind::kLiteral;
  const spirv::Enumeration* enumeration = nullptr;

  bool names_id() const { return kind == Kind::kId || kind == Kind::kResultType; }
};

struct Line {
  spv::Op op;
  std::vector<Word> words;

  Word* find(Kind kind) {
    const auto found = std::ranges::find(words, kind, &Word::kind);
    return found == words.end() ? nullptr : &*found;
  }
};

Line read_line(spirv::Instruction instruction) {
  Line line{instruction.op()};
  std::deque<Operand> expected;
  const auto expect = [&](const spirv::Term* term) {
    if (term != nullptr)
      expected.insert(expected.begin(), term->operands.begin(), term->operands.end());
  };
  expect(spirv::find_term(line.op));
  for (const uint32_t value : instruction.words_from(1)) {
    Word& word = line.words.emplace_back(Word{value});
    if (expected.empty()) continue;
    const Operand operand = expected.front();
    word = {value, operand.kind, operand.enumeration};
    const bool string_goes_on = operand.kind == Kind::kString && value >> 24 != 0;
    if (operand.count != Operand::Count::kAny && !string_goes_on) expected.pop_front();
    if (operand.kind == Kind::kEnumerant) expect(operand.enumeration->find(value));
    if (operand.kind == Kind::kCase && line.words.size() % 2 == 0) word.kind = Kind::kId;
    for (uint32_t bit = 1U << 31; bit != 0 && operand.kind == Kind::kMask; bit >>= 1) {
      if ((value & bit) != 0) expect(operand.enumeration->find(bit));
    }
  }
  return line;
}

class Editor {
 public:
  Editor(const std::vector<uint32_t>& words, Dice& dice)
      : header_(words.begin(), words.begin() + spirv::kHeaderWords), dice_(dice) {
    for (const auto instruction : spirv::Instructions(std::span(words).subspan(header_.size()))) {
      Line& line = lines_.emplace_back(read_line(instruction));
      if (const Word* const result = line.find(Kind::kResult))
        sorts_[result->value] = sort_of(line);
    }
  }

  void mutate(Editor& donor) {
    if (lines_.empty() || donor.lines_.empty()) return;
    const size_t at = dice_.below(lines_.size());
    switch (dice_.below(16)) {
      case 0: lines_.erase(lines_.begin() + at); break;
      case 1:
        std::swap(lines_[at], lines_[std::min(at + dice_.below(4), lines_.size() - 1)]);
        break;
      case 2: insert(*this); break;
      case 3:
      case 4:
      case 5:
      case 6: insert(donor); break;
      case 7:
      case 8:
      case 9: change_op(lines_[at]); break;
      default: change_operand(at);
    }
  }

  std::string bytes() const {
    std::vector<uint32_t> words = header_;
    for (const Line& line : lines_) {
      words.push_back(spirv::first_word(line.op, line.words.size() + 1));
      for (const Word& word : line.words) words.push_back(word.value);
    }
    return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(uint32_t)};
  }

 private:
  // Equal for equal types, and for values of equal types, in any two modules.
  using Sort = uint64_t;

  Sort sort_of(Line& line) {
    constexpr Sort kPrime = 0x100000001b3;
    if (const Word* const type = line.find(Kind::kResultType)) return ~sorts_[type->value];
    Sort sort = static_cast<Sort>(line.op);
    for (const Word& word : line.words) {
      if (word.kind != Kind::kResult)
        sort = sort * kPrime ^ (word.names_id() ? sorts_[word.value] : word.value);
    }
    return sort;
  }

  // One that is defined before the line, and most often close by. Labels may also follow it.
  std::optional<uint32_t> find_id(std::optional<Sort> sort, size_t before) {
    std::vector<uint32_t> ids;
    for (size_t at = 0; at < lines_.size(); ++at) {
      const Word* const result = lines_[at].find(Kind::kResult);
      if (result != nullptr && (at < before || lines_[at].op == OpLabel) &&
          (!sort || sorts_[result->value] == *sort)) {
        ids.push_back(result->value);
      }
    }
    if (ids.empty()) return std::nullopt;
    return ids[ids.size() - 1 - dice_.below(dice_.below(ids.size()) + 1)];
  }

  void change_op(Line& line) {
    const spirv::Term* const old = spirv::find_term(line.op);
    for (int tries = 0; tries < 16 && old != nullptr; ++tries) {
      const auto op = static_cast<spv::Op>(old->value + dice_.below(25) - 12);
      const spirv::Term* const term = spirv::find_term(op);
      if (term != nullptr && term != old &&
          std::ranges::equal(term->operands, old->operands, {}, &Operand::kind, &Operand::kind)) {
        line.op = op;
        return;
      }
    }
  }

  void change_operand(size_t at) {
    std::vector<Word>& words = lines_[at].words;
    if (words.empty() || dice_.one_in(24)) return words.resize(dice_.below(words.size() + 3), {1});
    Word& word = words[words.size() - 1 - dice_.below(dice_.below(words.size()) + 1)];
    if (word.names_id()) {
      const bool is_wild = dice_.one_in(word.kind == Kind::kResultType ? 1 : 5);
      word.value = find_id(is_wild ? std::nullopt : std::optional(sorts_[word.value]), at)
                       .value_or(word.value);
    } else if (word.enumeration == nullptr || dice_.one_in(16)) {
      word.value = dice_.number(word.value);
    } else {
      // The terms that came first are those that Kiln supports.
      const auto terms = word.enumeration->terms;
      const spirv::Term& term = terms[dice_.below(dice_.below(terms.size()) + 1)];
      word.value = word.kind == Kind::kMask ? word.value ^ term.value : term.value;
      if (word.kind == Kind::kEnumerant && lines_[at].op != OpEntryPoint && dice_.one_in(2))
        words.resize(&word - words.data() + 1);
      for (const Operand& operand : term.operands) {
        words.push_back({operand.kind == Kind::kId ? find_id(std::nullopt, at).value_or(1)
                                                   : static_cast<uint32_t>(dice_.number(0))});
      }
    }
  }

  size_t first_code() const {
    return std::ranges::find(lines_, OpLabel, &Line::op) - lines_.begin();
  }

  void insert(Editor& donor) {
    const size_t from = dice_.below(donor.lines_.size());
    Line line = donor.lines_[from];
    size_t at = first_code() + 1 + dice_.below(lines_.size() - first_code());
    if (from < donor.first_code()) {
      const bool precedes_types = line.find(Kind::kResult) == nullptr;
      at = std::ranges::find(lines_, precedes_types ? line.op : OpFunction, &Line::op) -
           lines_.begin();
    }
    if (at >= lines_.size()) return;
    for (Word& word : line.words) {
      if (!word.names_id()) continue;
      const auto id = find_id(donor.sorts_[word.value], from < donor.first_code() ? ~0U : at);
      if (!id) return;
      word.value = *id;
    }
    if (Word* const result = line.find(Kind::kResult)) {
      const Sort sort = donor.sorts_[result->value];
      result->value = header_[spirv::kBoundWord]++;
      use(result->value, sort, at);
    }
    lines_.insert(lines_.begin() + at, line);
  }

  // In the place of a later one, or else it would be dead.
  void use(uint32_t id, Sort sort, size_t from) {
    for (Line& line : std::span(lines_).subspan(from)) {
      for (Word& word : line.words) {
        if (!word.names_id() || sorts_[word.value] != sort || dice_.one_in(3)) continue;
        word.value = id;
        return;
      }
    }
  }

  std::vector<uint32_t> header_;
  std::vector<Line> lines_;
  std::map<uint32_t, Sort> sorts_;
  Dice& dice_;
};

absl::StatusOr<std::vector<uint32_t>> binary_words(const std::string& module) {
  if (!module.starts_with("\x03\x02\x23\x07")) return absl::NotFoundError("");
  return catch_refusal([&] { return spirv::read_words(module); });
}

}  // namespace

void mutate_spirv(std::string& module, const std::string& donor, Dice& dice) {
  const auto words = binary_words(module);
  if (absl::IsNotFound(words.status())) return mutate_text(module, module, dice);
  if (!words.ok() || dice.one_in(24)) return mutate_bytes(module, donor, dice);
  const Editor original(*words, dice);
  Editor other(binary_words(donor).value_or(*words), dice);
  const std::string before = module;
  for (int tries = 0; tries < 8 && module == before; ++tries) {
    Editor editor = original;
    editor.mutate(other);
    module = editor.bytes();
  }
}

}  // namespace kiln::fuzz
