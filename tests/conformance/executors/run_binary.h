#pragma once

#include <string_view>

#include "client/runtime/program.h"
#include "tests/conformance/scenario.h"

namespace kiln::conformance {

// On one thread, so that a shader with races does the same each time.
inline Outcome run_binary(std::string_view binary, const Scenario& scenario) {
  runtime::Device device(1);
  Outcome outcome{scenario.memory};
  outcome.outputs = runtime::Program(binary).run(device, scenario.bind(outcome.memory));
  return outcome;
}

}  // namespace kiln::conformance
