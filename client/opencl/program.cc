#include "client/opencl/program.h"

#include "client/headers.h"
#include "client/opencl/builder.h"
#include "client/opencl/device.h"
#include "client/opencl/il.h"
#include "compiler_core/opencl_c/options.h"
#include "compiler_core/support/refusal.h"

namespace kiln::opencl {
namespace {

std::string log_line(const Refusal& refusal) {
  return std::string("error: ") + refusal.what() + "\n";
}

// False if the code does not load, and then the log says why.
bool install(std::shared_ptr<const Binary> binary, Program::State& state) {
  try {
    if (binary->recipe.product == Product::kExecutable)
      state.executable = std::make_shared<Executable>(binary);
    state.binary = std::move(binary);
    return true;
  } catch (const Refusal& refusal) {
    state.log += log_line(refusal);
    return false;
  }
}

}  // namespace

Program::Program(Context& owner, Origin made_from, std::string content)
    : context(share(owner)),
      origin(made_from),
      text(std::move(content)),
      constant_sizes(origin == Origin::kIl ? specialisation_sizes(text)
                                           : std::map<uint32_t, size_t>()) {}

Program::Program(Context& owner, Binary binary)
    : context(share(owner)),
      origin(Origin::kBinary),
      given_binary_(std::make_shared<Binary>(std::move(binary))),
      state_{.binary = given_binary_} {}

Program::State Program::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Program::set_constant(SpecConstant constant) {
  const std::lock_guard lock(mutex_);
  constants_[constant.id] = constant;
}

BuildRequest Program::request(Product product, const char* options,
                              std::vector<Header> headers) const {
  BuildRequest request = given_binary_ ? given_binary_->recipe : BuildRequest();
  request.product = product;
  request.target = Model::get().target;
  request.options = options == nullptr ? "" : options;
  if (origin == Origin::kIl) request.modules = {text};
  if (origin == Origin::kSource) {
    request.source = text;
    request.headers = std::move(headers);
    gather_headers({.text = text}, request.options, request.headers);
  }
  const std::lock_guard lock(mutex_);
  for (const auto& [id, constant] : constants_) request.constants.push_back(constant);
  return request;
}

BuildOutcome Program::build(const BuildRequest& request) {
  std::unique_lock lock(mutex_);
  require(state_.status != CL_BUILD_IN_PROGRESS && attached_.expired(), CL_INVALID_OPERATION);
  State made{.status = CL_BUILD_IN_PROGRESS, .options = request.options, .binary = given_binary_};
  state_ = made;
  lock.unlock();

  BuildOutcome outcome = BuildOutcome::kFailed;
  const cl_int fault = status_of([&] { outcome = make(request, made); });
  made.status = outcome == BuildOutcome::kBuilt ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  lock.lock();
  state_ = std::move(made);
  require(fault == CL_SUCCESS, fault);
  return outcome;
}

BuildOutcome Program::make(const BuildRequest& request, State& made) const {
  try {
    opencl_c::parse_options(request.options);
  } catch (const Refusal& refusal) {
    made.log = log_line(refusal);
    return BuildOutcome::kBadOptions;
  }
  const bool has_code = given_binary_ && given_binary_->recipe.product == Product::kExecutable &&
                        given_binary_->recipe.target == request.target;
  if (has_code && install(given_binary_, made)) return BuildOutcome::kBuilt;

  BuildReply reply = fetch_build(request);
  if (reply.outcome != BuildOutcome::kBuilt) {
    made.log += reply.log;
    return reply.outcome;
  }
  made.log = reply.log;
  if (origin == Origin::kSource &&
      request.options.find("-cl-kernel-arg-info") == std::string::npos) {
    for (BuiltKernel& kernel : reply.kernels) kernel.arguments.clear();
  }
  return install(std::make_shared<Binary>(Binary::of(request, std::move(reply))), made)
             ? BuildOutcome::kBuilt
             : BuildOutcome::kFailed;
}

std::shared_ptr<Executable> Program::attach() {
  const std::lock_guard lock(mutex_);
  require(state_.executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  if (std::shared_ptr<Executable> held = attached_.lock()) return held;
  // The same executable, under a count of its own.
  const auto count = std::make_shared<std::shared_ptr<Executable>>(state_.executable);
  std::shared_ptr<Executable> held(count, count->get());
  attached_ = held;
  return held;
}

}  // namespace kiln::opencl
