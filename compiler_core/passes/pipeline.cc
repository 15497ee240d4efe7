#include "compiler_core/passes/pipeline.h"

#include <string>

#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/verify.h"
#include "compiler_core/support/refusal.h"

namespace kiln::passes {
namespace {

#ifdef NDEBUG
constexpr bool kChecksPasses = false;
#else
constexpr bool kChecksPasses = true;
#endif

}  // namespace

bool run_checked(std::string_view name, const Pass& pass, ir::Shader& shader) {
  const std::string before = ir::serialise(shader);
  const bool progress = pass(shader);
  try {
    ir::verify_as_library(shader);
  } catch (const Refusal& refusal) {
    internal_error("after " + std::string(name) + ": " + refusal.what());
  }
  if (!progress && ir::serialise(shader) != before) {
    internal_error(std::string(name) + " changed the shader and reported no progress");
  }
  return progress;
}

bool Pipeline::run(std::string_view name, const Pass& pass) {
  const bool progress = kChecksPasses ? run_checked(name, pass, shader_) : pass(shader_);
  if (observer_) observer_(name, shader_);
  return progress;
}

}  // namespace kiln::passes
