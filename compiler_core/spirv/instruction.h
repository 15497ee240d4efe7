// Reading the instructions of a module in place.

#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp11>
#include <string_view>
#include <vector>

#include "compiler_core/spirv/module.h"

namespace kiln::spirv {

static_assert(std::endian::native == std::endian::little, "strings are read in place");

// The words before the first instruction.
inline constexpr size_t kVersionWord = 1;
inline constexpr size_t kBoundWord = 3;
inline constexpr size_t kHeaderWords = 5;

constexpr uint32_t version_word(uint32_t major, uint32_t minor) { return major << 16 | minor << 8; }

// The words that a string takes, with its terminator.
constexpr size_t word_count(std::string_view text) { return text.size() / sizeof(uint32_t) + 1; }

inline std::vector<uint32_t> string_words(std::string_view text) {
  std::vector<uint32_t> words(word_count(text));
  text.copy(reinterpret_cast<char*>(words.data()), text.size());
  return words;
}

constexpr uint32_t first_word(spv::Op op, uint32_t size) {
  return size << spv::WordCountShift | static_cast<uint32_t>(op);
}

// Words are numbered as in the specification: word 0 holds the opcode and the size.
class Instruction {
 public:
  explicit Instruction(const uint32_t* first) : first_(first) {}

  spv::Op op() const { return static_cast<spv::Op>(*first_ & spv::OpCodeMask); }
  uint32_t size() const { return *first_ >> spv::WordCountShift; }
  std::span<const uint32_t> words() const { return {first_, size()}; }
  std::span<const uint32_t> words_from(size_t index) const { return words().subspan(index); }

  uint32_t operator[](size_t index) const { return first_[index]; }
  Id id(size_t index) const { return Id{first_[index]}; }
  template <typename Enum>
  Enum as(size_t index) const {
    return static_cast<Enum>(first_[index]);
  }
  // Stops at the terminator, or at the end of the instruction if there is none.
  std::string_view string(size_t index) const {
    const std::span<const uint32_t> rest = words_from(index);
    const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
    return text.substr(0, text.find('\0'));
  }

 private:
  const uint32_t* first_;
};

inline bool decorates_with(Instruction instruction, spv::Decoration decoration) {
  return instruction.op() == spv::Op::OpDecorate &&
         instruction.as<spv::Decoration>(2) == decoration;
}

// A range over words that hold whole instructions.
class Instructions {
 public:
  class Iterator {
   public:
    explicit Iterator(const uint32_t* at) : at_(at) {}
    Instruction operator*() const { return Instruction(at_); }
    Iterator& operator++() {
      at_ += Instruction(at_).size();
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const uint32_t* at_;
  };

  explicit Instructions(std::span<const uint32_t> words) : words_(words) {}
  explicit Instructions(const Module& module)
      : words_(std::span(module.words).subspan(kHeaderWords)) {}

  Iterator begin() const { return Iterator(words_.data()); }
  Iterator end() const { return Iterator(words_.data() + words_.size()); }

 private:
  std::span<const uint32_t> words_;
};

}  // namespace kiln::spirv
