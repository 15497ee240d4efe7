#include "compiler_core/compiler.h"

#include <absl/strings/str_cat.h>

#include <map>
#include <optional>

#include "compiler_core/ir/io_layout.h"
#include "compiler_core/ir/serialise.h"
#include "compiler_core/ir/text.h"
#include "compiler_core/passes/recipes.h"
#include "compiler_core/preprocessed.h"
#include "compiler_core/spirv/translate/translate.h"
#include "compiler_core/support/status.h"
#include "compiler_core/targets/intel/intel.h"
#include "compiler_core/targets/llvmpipe/llvmpipe.h"
#include "compiler_core/targets/mali/mali.h"

namespace kiln {
namespace {

// Notes the passes as they run, and prints the IR after one of them. A pass that runs again is
// "name.2", then "name.3".
class PassLog {
 public:
  explicit PassLog(std::string wanted) : wanted_(std::move(wanted)) {}

  void note(std::string_view pass, const ir::Shader& shader) {
    std::string name(pass);
    if (const int run = ++runs_[name]; run > 1) absl::StrAppend(&name, ".", run);
    absl::StrAppend(&names_, name, "\n");
    if (name == wanted_) text_ = ir::print(shader);
  }

  const std::string& names() const { return names_; }
  const std::string& text() const {
    if (!text_)
      refuse_invalid("no pass '" + wanted_ + "' ran for this shader; these did:\n" + names_);
    return *text_;
  }

 private:
  const std::string wanted_;
  std::map<std::string, int> runs_;
  std::string names_;
  std::optional<std::string> text_;
};

std::optional<opencl::WorkgroupSize> workgroup_size_of(const v1::PipelineState& state) {
  if (state.workgroup_size().empty()) return std::nullopt;
  return {{state.workgroup_size(0), state.workgroup_size(1), state.workgroup_size(2)}};
}

}  // namespace

std::string store(const Preprocessed& shader) { return ir::serialise(*shader); }

bool is_stored_ir(std::string_view bytes) { return ir::is_serialised(bytes); }
Stage stage_of(const Preprocessed& shader) { return shader->launch.stage; }

absl::StatusOr<Preprocessed> restore(std::string_view bytes) {
  return catch_refusal([&]() -> Preprocessed {
    auto shader = std::make_shared<ir::Shader>(ir::deserialise(bytes));
    check_preprocessed(*shader);
    return shader;
  });
}

struct Compiler::BackEnds {
  BackEnds() {
    by_device[v1::Target::kCpu] = llvmpipe::make_back_end();
    by_device[v1::Target::kMali] = mali::make_back_end();
    by_device[v1::Target::kIntel] = intel::make_back_end();
  }
  BackEnd& of(const v1::CompileSettings& settings) {
    return *by_device.at(settings.target().device_case());
  }

  void optimise(passes::Pipeline& pipeline, const v1::CompileSettings& settings) {
    const Stage stage = pipeline.shader().launch.stage;
    if (stage != Stage::kKernel) {
      if (settings.target().opencl()) {
        refuse_unsupported("an OpenCL target takes only kernels, and this is a " +
                           std::string(name_of(stage)) + " shader");
      }
      return of(settings).optimise(pipeline, settings);
    }
    if (!settings.target().opencl())
      refuse_unsupported("a kernel needs an OpenCL target, such as 'opencl'");
    opencl::Device device = of(settings).opencl_device(settings);
    if (settings.options().skip_optimisation()) device.optimise.reset();
    opencl::lower_kernel(pipeline, library, device, workgroup_size_of(settings.state()));
  }

  bool can_reuse(const Preprocessed& shader, const v1::CompileSettings& settings) {
    const v1::Target& before = last.settings.target();
    return shader == last_source && before.device_case() == settings.target().device_case() &&
           !before.opencl() && !settings.target().opencl() &&
           of(settings).optimises_alike(last.settings, settings);
  }

  std::map<v1::Target::DeviceCase, std::unique_ptr<BackEnd>> by_device;
  opencl::Library library;
  Preprocessed last_source;
  Optimised last;
};

Compiler::Compiler() : back_ends_(std::make_unique<BackEnds>()) {}
Compiler::~Compiler() = default;

absl::StatusOr<Preprocessed> Compiler::preprocess(const spirv::Module& module,
                                                  const spirv::EntryPoint& entry_point,
                                                  const spirv::Specialisation& specialisation) {
  return catch_refusal([&]() -> Preprocessed {
    auto shader =
        std::make_shared<ir::Shader>(spirv::translate(module, entry_point, specialisation));
    passes::Pipeline pipeline(*shader);
    passes::preprocess(pipeline);
    check_preprocessed(*shader);
    return shader;
  });
}

absl::StatusOr<Optimised> Compiler::optimise(const Preprocessed& shader,
                                             const v1::CompileSettings& settings) {
  return catch_refusal([&] {
    Optimised& last = back_ends_->last;
    if (!back_ends_->can_reuse(shader, settings)) {
      auto own = std::make_shared<ir::Shader>(*shader);
      passes::Pipeline pipeline(*own);
      back_ends_->optimise(pipeline, settings);
      last = {own, ir::serialise(*own), settings};
      back_ends_->last_source = shader;
    }
    return Optimised{last.shader, last.ir, settings};
  });
}

absl::StatusOr<Artifact> Compiler::compile(const Optimised& optimised) {
  return catch_refusal([&] {
    BackEnd& back_end = back_ends_->of(optimised.settings);
    ir::Shader own = *optimised.shader;
    passes::Pipeline pipeline(own);
    Artifact artifact{.ir = optimised.ir};
    back_end.lower(pipeline, optimised.settings);
    artifact.binary = back_end.generate(own, optimised.settings, artifact.stats);
    return artifact;
  });
}

absl::StatusOr<Artifact> Compiler::compile(const Preprocessed& shader,
                                           const v1::CompileSettings& settings) {
  const absl::StatusOr<Optimised> optimised = optimise(shader, settings);
  absl::StatusOr<Artifact> artifact = optimised.ok() ? compile(*optimised) : optimised.status();
  if (artifact.ok() && settings.options().preprocessed_ir()) artifact->ir = store(shader);
  return artifact;
}

absl::StatusOr<std::string> Compiler::inspect(const spirv::Module& module,
                                              const spirv::EntryPoint& entry_point,
                                              const spirv::Specialisation& specialisation,
                                              const v1::CompileSettings& settings,
                                              const View& view) {
  return catch_refusal([&]() -> std::string {
    BackEnd& back_end = back_ends_->of(settings);
    PassLog log(view.after_pass);
    ir::Shader shader = spirv::translate(module, entry_point, specialisation);
    log.note("translate", shader);
    passes::Pipeline pipeline(shader, std::bind_front(&PassLog::note, &log));
    passes::preprocess(pipeline);
    check_preprocessed(shader);
    back_ends_->optimise(pipeline, settings);
    if (view.kind == View::Kind::kIr && view.after_pass.empty()) return ir::print(shader);
    back_end.lower(pipeline, settings);

    switch (view.kind) {
      case View::Kind::kPassNames: return log.names();
      case View::Kind::kIr: return log.text();
      case View::Kind::kInterface: return ir::print(ir::describe_interface(shader));
      case View::Kind::kDisassembly: break;
    }
    v1::ShaderStats stats;
    return back_end.disassemble(back_end.generate(shader, settings, stats), settings);
  });
}

}  // namespace kiln
