// The flags of the commands in commands.h.

#include <absl/strings/match.h>

#include <algorithm>
#include <map>

#include "cache/number_flags.h"
#include "client/cli/command_line.h"
#include "proto/protocol.h"

namespace kiln::cli {
namespace {

void declare_stage(CLI::App& app, v1::Stage& stage) {
  std::map<std::string, v1::Stage> stages;
  for (int number = v1::STAGE_VERTEX; number <= v1::Stage_MAX; ++number) {
    stages[protocol::name_of(static_cast<v1::Stage>(number))] = static_cast<v1::Stage>(number);
  }
  app.add_option_function<std::string>(
         "--stage", [&stage, stages](const std::string& name) { stage = stages.at(name); },
         "Only entry points of this stage")
      ->check(CLI::IsMember(stages).description(""))
      ->type_name("STAGE");
}

void declare_opencl_c(CLI::App& app, ShaderFlags& flags) {
  const std::string group = "OpenCL C";
  app.add_option("--cl-options", flags.cl_options, "Options as clBuildProgram takes them")
      ->type_name("OPTIONS")
      ->group(group);
  add_repeatable(app, "-D", flags.macros, "Define a macro")
      ->type_name("NAME[=VALUE]")
      ->group(group);
  add_repeatable(app, "-I", flags.include_folders, "Look for headers here too")
      ->type_name("DIR")
      ->group(group);
}

CLI::Option* declare_paths(CLI::App& app, std::vector<std::string>& paths, bool& link) {
  CLI::Option* const option = app.add_option(
      "PATH", paths, "A module, .cl file, .foz capture, .toml manifest, folder, or @FILE of paths");
  app.add_flag("--link", link, "Link the files into one OpenCL program")->needs(option);
  return option;
}

void declare_report(CLI::App& app, ReportFlags& flags) {
  app.add_flag("--json", flags.json, "Print a line of JSON for each result");
  CLI::Option* const out =
      app.add_option("--out", flags.out, "Write each result to a file here")->type_name("DIR");
  app.add_flag("--zebin", flags.zebin, "Write each program as one file for Intel's drivers")
      ->needs(out);
}

}  // namespace

CLI::Option* declare_targets(CLI::App& app, std::vector<std::string>& targets) {
  return add_repeatable(app, "--target", targets,
                        "A name from `kiln targets`, or a descriptor file")
      ->delimiter(',')
      ->type_name("T[,T...]");
}

void require_target_or_manifest(const ShaderFlags& flags, const std::vector<std::string>& paths) {
  const auto may_name_targets = [](const std::string& path) {
    return path.starts_with('@') || absl::EndsWithIgnoreCase(path, ".toml");
  };
  if (flags.targets.empty() && std::ranges::none_of(paths, may_name_targets)) {
    throw CLI::RequiredError("--target");
  }
}

CLI::Option* declare_device_folder(CLI::App& app, std::string& folder) {
  return app
      .add_option("--device-dir", folder,
                  "Keys and packs; default: KILN_DEVICE_DIR or ~/.local/share/kiln")
      ->type_name("DIR");
}

CLI::Option* declare_shader(CLI::App& app, ShaderFlags& flags) {
  CLI::Option* const target = declare_targets(app, flags.targets);
  app.add_option("--entry", flags.entry, "Only entry points of this name")
      ->check(utf8())
      ->type_name("NAME");
  declare_stage(app, flags.stage);
  add_repeatable(app, "--spec", flags.constants, "The value of a specialisation constant")
      ->check(utf8())
      ->type_name("ID=VALUE");

  const std::string group = "Compiler options and pipeline state";
  app.add_flag("--skip-optimisation", flags.skip_optimisation,
               "Run only the passes that code needs")
      ->group(group);
  app.add_flag("--packed-uniforms", flags.packed_uniforms, "Lay loose uniforms out in 4-byte units")
      ->group(group);
  app.add_flag("--avoid-aos", flags.avoid_aos, "Keep simple fragment shaders on the SoA path")
      ->group(group);
  app.add_option("--max-registers", flags.max_registers,
                 "Spill past this many, on a GPU; default: all")
      ->group(group);
  app.add_option("--simd-width", flags.simd_width,
                 "8, 16 or 32 lanes, on Intel; default: the widest that pays")
      ->group(group);
  app.add_flag("--preprocessed-ir", flags.preprocessed_ir,
               "Store the IR that suits every target, not the optimised one")
      ->group(group);
  app.add_flag("--rounded-division", flags.rounded_division,
               "Round precise divisions and square roots correctly, on a GPU")
      ->group(group);
  app.add_option("--robust-access", flags.robust_access,
                 "Contain out-of-range buffer accesses; default: on for CPU targets")
      ->type_name("on|off")
      ->group(group);
  app.add_option("--samples", flags.samples, "Samples in each pixel; default: 1")->group(group);
  app.add_option("--workgroup-size", flags.workgroup_size, "Compile kernels for just this size")
      ->transform(cache::whole_number())
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("X,Y,Z")
      ->group(group);
  app.add_option("--state", flags.state,
                 "Any other pipeline state, such as '{\"draws_points\": true}'")
      ->type_name("JSON")
      ->group(group);
  declare_opencl_c(app, flags);
  return target;
}

void declare(CLI::App& app, CompileFlags& flags) {
  declare_paths(app, flags.paths, flags.shader.link)->required();
  declare_shader(app, flags.shader);
  declare_report(app, flags.report);
}

void check_usage(const CompileFlags& flags) {
  require_target_or_manifest(flags.shader, flags.paths);
}

void declare(CLI::App& app, FetchFlags& flags) {
  declare_paths(app, flags.paths, flags.shader.link);
  add_repeatable(app, "--key", flags.keys, "A result's key, in place of paths and targets")
      ->type_name("HEX");
  declare_shader(app, flags.shader);
  declare_report(app, flags.report);
  app.add_flag("--ir", flags.ir, "Fetch the IR in place of the binary");
  // A key names no kernel.
  app.get_option("--zebin")->excludes("--ir", "--key");
}

void declare(CLI::App& app, RunFlags& flags) {
  app.add_option("FILE", flags.path, "A module")->required();
  declare_shader(app, flags.shader)->required()->type_name("T");
  CLI::Option* const groups =
      app.add_option("--groups", flags.groups, "Workgroups to dispatch; default: 1,1,1")
          ->type_name("X,Y,Z");
  app.add_option("--size", flags.size, "Run a fragment shader on each pixel of DIR/color0.png")
      ->type_name("WxH")
      ->excludes(groups);
  add_repeatable(app, "--buffer", flags.buffers, "A buffer's bytes, written to DIR/SET.BINDING.bin")
      ->type_name("SET.BINDING=FILE");
  add_repeatable(app, "--image", flags.images, "A PNG for a sampled or storage image")
      ->type_name("SET.BINDING=FILE");
  app.add_option("--push", flags.push, "The bytes of the push constants")->type_name("FILE");
  add_repeatable(app, "--arg", flags.arguments,
                 "A kernel's next argument: file:FILE, zeros:BYTES, local:BYTES, sampler:BITS, or "
                 "the like of int:7 and float2:1,0.5")
      ->type_name("KIND:VALUE");
  app.add_option("--global", flags.global, "A kernel's work-items in all")
      ->type_name("X[,Y[,Z]]")
      ->excludes(groups);
  app.add_option("--local", flags.local, "A kernel's work-items in each workgroup")
      ->type_name("X[,Y[,Z]]");
  app.add_option("--repeat", flags.repeat, "Time N more launches, and print the fastest")
      ->type_name("N");
  app.add_flag("--offline", flags.offline, "Take the binary from the device's pack, not a daemon");
  app.add_option("--pack", flags.pack, "Likewise, from this pack")->type_name("FILE");
  declare_device_folder(app, flags.device_folder);
  app.add_option("--out", flags.out, "Write the results here")->required()->type_name("DIR");
}

void declare(CLI::App& app, InspectFlags& flags) {
  app.add_option("FILE", flags.path, "A module")->required();
  declare_shader(app, flags.shader)->required();

  CLI::App& views = *app.add_option_group("Views", "What to show")->require_option(0, 1);
  const auto add_view = [&](const char* name, v1::InspectRequest::View view, const char* help) {
    views.add_flag_callback(name, [&flags, view] { flags.view = view; }, help);
  };
  add_view("--ir", v1::InspectRequest::VIEW_IR, "The optimised IR (the default)");
  views.add_option("--after", flags.after_pass, "The IR after this pass")
      ->check(utf8())
      ->type_name("PASS");
  add_view("--passes", v1::InspectRequest::VIEW_PASS_NAMES,
           "The passes, in the order that they run");
  add_view("--disassembly", v1::InspectRequest::VIEW_DISASSEMBLY, "The machine code");
  add_view("--interface", v1::InspectRequest::VIEW_INTERFACE, "Inputs, outputs and resources");
  views.add_flag("--figures", flags.figures, "Instructions, registers, spills and size");
}

void declare(CLI::App& app, ListFlags& flags) { app.add_flag("--json", flags.json, "Print JSON"); }

void declare(CLI::App& /*app*/, NoFlags& /*flags*/) {}

void add_shader_commands(CommandLine& line) {
  line.begin_group("Shaders");
  line.add("compile", "Compile shaders, or find them already compiled", compile);
  line.add("fetch", "Get stored results; never compile", fetch);
  line.add("run", "Run a compute shader, fragment shader or kernel, compiling it if need be", run);
  line.add("inspect", "Show a shader's IR, machine code, interface or figures", inspect);
  line.add("targets", "List the targets", targets);
  line.add("stats", "Show what the daemon holds and has done", stats);
  line.begin_group("");
  line.add("driver-build", "Build a program for the OpenCL driver", driver_build);
}

}  // namespace kiln::cli
