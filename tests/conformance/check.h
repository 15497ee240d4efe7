// The differential check: does an executor compute what the interpreter does? See docs/testing.md.
//
//   const auto executor = make_executor("llvmpipe");
//   for (const Verdict& verdict : check_module(spirv, **executor)) ...

#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/executor.h"

namespace kiln::conformance {

KILN_NAMED_ENUM(Result, kAgree, kMismatch, kNotComparable)

struct Verdict {
  Result result = Result::kNotComparable;
  // Has no name if the module could not be read.
  spirv::EntryPoint entry_point = {};
  // What was compared, what differed, or why nothing could be compared.
  std::string detail;
};

std::ostream& operator<<(std::ostream& out, const Verdict& verdict);

struct CheckOptions {
  uint64_t seed = 1;
  // Styles of input are tried until this many runs have most of their results compared.
  uint32_t good_runs = 2;
  // Of each run in the interpreter.
  uint64_t step_limit = 1'000'000;
};

// One verdict for each entry point. `bytes` is SPIR-V or its assembly text.
std::vector<Verdict> check_module(std::string_view bytes, Executor& executor,
                                  const CheckOptions& options = {});

}  // namespace kiln::conformance
