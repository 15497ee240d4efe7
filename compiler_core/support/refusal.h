// How the compiler turns input away.
//
// Deep code throws a Refusal; the public entry points return it as a status (see status.h).

#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace kiln {

class Refusal : public std::runtime_error {
 public:
  enum class Kind : uint8_t {
    kInvalid,      // The input breaks its specification.
    kUnsupported,  // The input is valid, and uses a feature that Kiln lacks.
    kLimit,        // The input is past a stated limit.
    kInternal,     // A fault of Kiln's own.
  };

  Refusal(Kind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

[[noreturn]] inline void refuse_invalid(const std::string& message) {
  throw Refusal(Refusal::Kind::kInvalid, message);
}
[[noreturn]] inline void refuse_unsupported(const std::string& message) {
  throw Refusal(Refusal::Kind::kUnsupported, message);
}
[[noreturn]] inline void refuse_over_limit(const std::string& message) {
  throw Refusal(Refusal::Kind::kLimit, message);
}
[[noreturn]] inline void internal_error(const std::string& message) {
  throw Refusal(Refusal::Kind::kInternal, message);
}

}  // namespace kiln
