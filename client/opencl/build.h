// What the OpenCL driver asks of Kiln, and what it gets back.
//
// The driver lives in other people's programs, so it keeps gRPC out of them: `kiln driver-build`
// reads a BuildRequest from its input and writes a BuildReply, in the form of support/archive.h.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler_core/exec/argument_info.h"
#include "compiler_core/support/reflect.h"

namespace kiln::opencl {

struct Header {
  // As an #include or an include folder reaches it.
  std::string path;
  std::string text;

  void fields(auto&& visit) {
    visit("path", path);
    visit("text", text);
  }
};

// As clSetProgramSpecializationConstant gives it.
struct SpecConstant {
  uint32_t id = 0;
  uint32_t bytes = 0;
  uint64_t bits = 0;

  void fields(auto&& visit) {
    visit("id", id);
    visit("bytes", bytes);
    visit("bits", bits);
  }
};

// kObject and kLibrary stop at the module, and may leave imports unresolved.
KILN_NAMED_ENUM(Product, kObject, kLibrary, kExecutable)

struct BuildRequest {
  Product product = Product::kExecutable;
  // A preset's name.
  std::string target;
  std::string options;

  // OpenCL C, if there are no modules.
  std::string source;
  std::vector<Header> headers;
  // Linked, if there are several. Each is SPIR-V, or a BuildReply's module.
  std::vector<std::string> modules;
  std::vector<SpecConstant> constants;

  // If named, only this kernel is compiled, for workgroups of just this size.
  std::string kernel;
  std::vector<uint32_t> workgroup_size;

  // As in BuildReply, for the program that this kernel is of.
  std::string published;

  void fields(auto&& visit) {
    visit("product", product);
    visit("target", target);
    visit("options", options);
    visit("source", source);
    visit("headers", headers);
    visit("modules", modules);
    visit("constants", constants);
    visit("kernel", kernel);
    visit("workgroup_size", workgroup_size);
  }
};

using exec::ArgumentInfo;

struct BuiltKernel {
  std::string name;
  // As CL_KERNEL_ATTRIBUTES reports them.
  std::string attributes;
  // Empty if the module does not say.
  std::vector<ArgumentInfo> arguments;
  // For runtime::Program.
  std::string binary;

  void fields(auto&& visit) {
    visit("name", name);
    visit("attributes", attributes);
    visit("arguments", arguments);
    visit("binary", binary);
  }
};

// kUnavailable: no daemon answered, or it had a fault, so the same request may yet succeed.
KILN_NAMED_ENUM(BuildOutcome, kBuilt, kBadOptions, kFailed, kUnavailable)

struct BuildReply {
  BuildOutcome outcome = BuildOutcome::kUnavailable;
  // Warnings, and the cause of any failure.
  std::string log;
  // The whole program as SPIR-V. Building from it gives the same kernels and argument info.
  std::string module;
  // In the module's order.
  std::vector<BuiltKernel> kernels;

  // If it came from a release: the digest that finds it there. It never leaves the process.
  std::string published;

  void fields(auto&& visit) {
    visit("outcome", outcome);
    visit("log", log);
    visit("module", module);
    visit("kernels", kernels);
  }
};

}  // namespace kiln::opencl
