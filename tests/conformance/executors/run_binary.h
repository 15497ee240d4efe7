#pragma once

#include <string_view>

#include "tests/conformance/scenario.h"

namespace kiln::conformance {

// Runs CPU code on one thread, so that a shader with races does the same each time.
Outcome run_binary(std::string_view binary, const Scenario& scenario);

}  // namespace kiln::conformance
