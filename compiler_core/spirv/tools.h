// Ownership for the C interface of SPIRV-Tools.

#pragma once

#include <spirv-tools/libspirv.h>

#include <memory>
#include <string>

namespace kiln::spirv {

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

// Holds constant tables only, so threads share it. The universal environment takes modules for
// Vulkan, OpenGL and OpenCL alike, and leaves out the rules of those APIs that drivers overlook.
inline spv_const_context tools_context() {
  static const Owned<spv_context> context(spvContextCreate(SPV_ENV_UNIVERSAL_1_6),
                                          spvContextDestroy);
  return context.get();
}

// The error from one call.
class Diagnostic {
 public:
  Diagnostic() = default;
  ~Diagnostic() { spvDiagnosticDestroy(diagnostic_); }
  Diagnostic(const Diagnostic&) = delete;
  Diagnostic& operator=(const Diagnostic&) = delete;

  spv_diagnostic* receiver() { return &diagnostic_; }

  // Cut short, as it may quote any amount of the input.
  std::string message() const {
    constexpr size_t kLongest = 1000;
    if (!diagnostic_) return "SPIRV-Tools gave no reason";
    const std::string text = diagnostic_->error;
    return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
  }
  size_t line() const { return diagnostic_ ? diagnostic_->position.line + 1 : 1; }

 private:
  spv_diagnostic diagnostic_ = nullptr;
};

}  // namespace kiln::spirv
