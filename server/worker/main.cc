// kiln-worker: the one program that parses SPIR-V and links LLVM and Clang. Only kilnd runs it.

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "cache/digest.h"
#include "cache/module_record.h"
#include "compiler_core/compiler.h"
#include "compiler_core/opencl_c/build.h"
#include "compiler_core/spirv/limits.h"
#include "compiler_core/spirv/normalise/read.h"
#include "compiler_core/support/status.h"
#include "proto/protocol.h"
#include "server/worker/loop.h"
#include "server/worker/verify.h"

namespace kiln::server {
namespace {

using internal::WorkerReply;
using internal::WorkerRequest;

static_assert(protocol::kMaxModuleBytes == spirv::kMaxModuleBytes);

View view_of(const WorkerRequest& request) {
  switch (request.view()) {
    case v1::InspectRequest::VIEW_PASS_NAMES: return {.kind = View::Kind::kPassNames};
    case v1::InspectRequest::VIEW_DISASSEMBLY: return {.kind = View::Kind::kDisassembly};
    case v1::InspectRequest::VIEW_INTERFACE: return {.kind = View::Kind::kInterface};
    default: return {.kind = View::Kind::kIr, .after_pass = request.after_pass()};
  }
}

spirv::EntryPoint entry_point_of(const v1::Selection& selection) {
  return {.name = selection.entry(), .stage = static_cast<Stage>(selection.stage())};
}

// A module, and the work on it that further requests can reuse.
struct LoadedModule {
  spirv::Module module;
  internal::ModuleRecord record;
  // Made when first needed: a module whose results are all stored is never validated.
  std::optional<absl::Status> verdict;

  std::optional<std::tuple<std::string, v1::Stage, spirv::Specialisation>> preprocessed_variant;
  absl::StatusOr<Preprocessed> preprocessed{};

  // If not, it came as preprocessed IR.
  bool is_spirv() const { return !module.words.empty(); }
};

absl::StatusOr<LoadedModule> load(const std::string& bytes) {
  absl::StatusOr<spirv::Module> module = spirv::normalise(bytes);
  if (!module.ok()) return module.status();
  absl::StatusOr<internal::ModuleRecord> record = cache::make_record(*module);
  if (!record.ok()) return record.status();
  return LoadedModule{.module = *std::move(module), .record = *std::move(record)};
}

void describe_kernels(opencl_c::KernelInfos kernels, internal::ModuleRecord& record) {
  for (internal::EntryPoint& entry : *record.mutable_entry_points()) {
    if (entry.stage() == v1::STAGE_KERNEL) *entry.mutable_kernel() = kernels[entry.name()];
  }
}

absl::StatusOr<LoadedModule> load_spirv(const std::string& file) {
  absl::StatusOr<LoadedModule> loaded = load(file);
  if (!loaded.ok() || std::ranges::count(loaded->record.entry_points(), v1::STAGE_KERNEL,
                                         &internal::EntryPoint::stage) == 0) {
    return loaded;
  }
  // Normalising has stripped the descriptions.
  const auto kernels =
      catch_refusal([&] { return opencl_c::read_kernel_infos(spirv::read_words(file)); });
  if (kernels.ok()) describe_kernels(*kernels, loaded->record);
  return loaded;
}

absl::StatusOr<LoadedModule> load_program(const std::string& file, std::string& log) {
  const absl::StatusOr<v1::Program> program = protocol::read_program(file);
  if (!program.ok()) return program.status();
  absl::StatusOr<opencl_c::Built> built = opencl_c::build(*program, log);
  if (!built.ok()) return built.status();
  absl::StatusOr<LoadedModule> loaded = load(built->module);
  if (!loaded.ok()) return loaded;

  internal::ModuleRecord& record = loaded->record;
  record.set_built_module(std::move(built->module));
  if (!built->is_executable) record.clear_entry_points();
  describe_kernels(std::move(built->kernels), record);
  return loaded;
}

// Its one entry point has lost its name, and its constants have their values.
absl::StatusOr<LoadedModule> load_ir(const std::string& bytes) {
  LoadedModule loaded{.verdict = absl::OkStatus(), .preprocessed = restore(bytes)};
  if (!loaded.preprocessed.ok()) return loaded.preprocessed.status();
  loaded.record.set_normal_sha256(cache::Digest::of(bytes).bytes());
  internal::EntryPoint& entry = *loaded.record.add_entry_points();
  entry.set_name("main");
  entry.set_stage(static_cast<v1::Stage>(stage_of(*loaded.preprocessed)));
  return loaded;
}

absl::StatusOr<LoadedModule> load_file(const std::string& file, std::string& log) {
  if (protocol::is_program(file)) return load_program(file, log);
  return is_stored_ir(file) ? load_ir(file) : load_spirv(file);
}

class CompileHandler : public RequestHandler {
 public:
  absl::StatusOr<WorkerReply> handle(const WorkerRequest& request) override {
    if (request.has_module()) loaded_ = load_file(request.module(), log_);
    if (!loaded_.ok()) return loaded_.status();
    if (request.action() == WorkerRequest::ACTION_DESCRIBE) return describe();

    if (!validate().ok()) return validate();
    const auto constants = cache::select_constants(loaded_->record, request.selection());
    if (!constants.ok()) return constants.status();
    switch (request.action()) {
      case WorkerRequest::ACTION_COMPILE: return compile(request, *constants);
      case WorkerRequest::ACTION_VERIFY: return check(request, *constants);
      default: return inspect(request, *constants);
    }
  }

  std::string take_log() override { return std::exchange(log_, {}); }

 private:
  const absl::Status& validate() {
    if (!loaded_->verdict) loaded_->verdict = spirv::validate(loaded_->module);
    return *loaded_->verdict;
  }

  absl::StatusOr<WorkerReply> describe() {
    // No compile will follow to say what else is wrong with such a module.
    if (loaded_->record.entry_points().empty() && !validate().ok()) return validate();
    WorkerReply reply;
    *reply.mutable_record() = loaded_->record;
    return reply;
  }

  absl::StatusOr<WorkerReply> compile(const WorkerRequest& request,
                                      const spirv::Specialisation& constants) {
    const v1::Selection& selection = request.selection();
    const std::tuple variant(selection.entry(), selection.stage(), constants);
    if (loaded_->is_spirv() && loaded_->preprocessed_variant != variant) {
      loaded_->preprocessed =
          compiler_.preprocess(loaded_->module, entry_point_of(selection), constants);
      loaded_->preprocessed_variant = variant;
    }
    if (!loaded_->preprocessed.ok()) return loaded_->preprocessed.status();

    absl::StatusOr<Artifact> compiled =
        compiler_.compile(*loaded_->preprocessed, request.settings());
    if (!compiled.ok()) return compiled.status();
    WorkerReply reply;
    v1::Artifact& artifact = *reply.mutable_artifact();
    artifact.mutable_binary()->set_content(std::move(compiled->binary));
    artifact.mutable_ir()->set_content(std::move(compiled->ir));
    *artifact.mutable_stats() = compiled->stats;
    return reply;
  }

  absl::StatusOr<WorkerReply> inspect(const WorkerRequest& request,
                                      const spirv::Specialisation& constants) {
    if (!loaded_->is_spirv()) return absl::UnimplementedError("inspecting takes SPIR-V, not IR");
    absl::StatusOr<std::string> text =
        compiler_.inspect(loaded_->module, entry_point_of(request.selection()), constants,
                          request.settings(), view_of(request));
    if (!text.ok()) return text.status();
    WorkerReply reply;
    reply.set_text(*std::move(text));
    return reply;
  }

  WorkerReply check(const WorkerRequest& request, const spirv::Specialisation& constants) {
    WorkerReply reply;
    *reply.mutable_verdict() =
        verify({.module = loaded_->module,
                .entry_point = entry_point_of(request.selection()),
                .constants = constants,
                .ir = loaded_->is_spirv() ? nullptr : *loaded_->preprocessed},
               request);
    return reply;
  }

  Compiler compiler_;
  absl::StatusOr<LoadedModule> loaded_;
  std::string log_;
};

}  // namespace
}  // namespace kiln::server

int main() {
  kiln::server::CompileHandler handler;
  kiln::server::serve_daemon(handler);
}
