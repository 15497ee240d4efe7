// Small random changes that keep most of an input's structure, so that it gets past the first
// check.

#pragma once

#include <google/protobuf/message.h>

#include <memory>
#include <random>
#include <string>
#include <vector>

namespace kiln::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}
  // For choices that must be the same whenever an input is run.
  explicit Dice(std::string_view input) : engine_(std::hash<std::string_view>()(input)) {}

  size_t below(size_t bound) { return bound == 0 ? 0 : engine_() % bound; }
  bool one_in(size_t count) { return below(count) == 0; }
  auto& pick(auto& list) { return list[below(std::size(list))]; }
  // Near `old`, small, or at the edge of a type.
  uint64_t number(uint64_t old);

 private:
  std::mt19937_64 engine_;
};

// `donor` is another input of the same kind.
using Mutator = void (*)(std::string& input, const std::string& donor, Dice& dice);

void mutate_bytes(std::string& bytes, const std::string& donor, Dice& dice);
// Changes a line, or puts a word in the place of a similar one.
void mutate_text(std::string& text, const std::string& donor, Dice& dice);
void mutate_spirv(std::string& module, const std::string& donor, Dice& dice);
// Changes one of the parts below, as a message, as JSON, as text or as bytes.
void mutate_parts(std::string& input, const std::string& donor, Dice& dice);

// With one change, which `how` decides.
std::string damaged(std::string bytes, std::string_view how);

// An input of several parts has a line "@@ NAME" before each.
struct Part {
  std::string name;
  std::string content;
};
std::vector<Part> split_parts(const std::string& input);
std::string join_parts(const std::vector<Part>& parts);

// A part that is named for a type or a method holds that message as text. Null for any other.
std::unique_ptr<google::protobuf::Message> message_of(const Part& part);

}  // namespace kiln::fuzz
