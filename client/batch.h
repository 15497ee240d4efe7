// Compiling and fetching files through a daemon, with no upload of what it already has.

#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>
#include <kiln/v1/service.pb.h>

#include <span>
#include <string>
#include <vector>

#include "client/connection.h"
#include "client/inputs.h"

namespace kiln::client {

// What is wanted of every input.
struct Order {
  // All but the items.
  v1::Batch batch;
  v1::Selection selection;
  // For OpenCL C, as clBuildProgram takes them.
  std::string build_options;
};

// An input's variant with the order on top. Nothing if they name different entry points or stages.
std::optional<Variant> variant_for(const Order& order, const Input& input);

// The settings of each target that the input is for. Precondition: it has a variant for the order.
std::vector<v1::CompileSettings> settings_for(const Order& order, const Input& input);

// The results of an input that fails as a whole: one for each target that it is for.
std::vector<v1::Result> fail_input(const Order& order, const Input& input,
                                   const absl::Status& failure);

// A driver finds only the build of OpenCL C that it would make, and a Mali's has no doubles.
inline bool lacks_doubles(const v1::Target& target) { return target.opencl() && target.has_mali(); }

// Gets an input's index and all its results. Called once for each input, in any order, and never
// from two threads at once.
using OnInput = absl::FunctionRef<void(size_t, std::vector<v1::Result>)>;

// Both fail only if the call as a whole does. Inputs that had no answer by then get none.
absl::Status compile_inputs(Connection& connection, const Order& order,
                            std::span<const Input> inputs, OnInput on_input);
absl::Status fetch_inputs(Connection& connection, const Order& order, std::span<const Input> inputs,
                          OnInput on_input);

// All the results of one input.
absl::StatusOr<std::vector<v1::Result>> compile_input(Connection& connection, const Order& order,
                                                      const Input& input);

// One entry point of one file for one target, for a caller that waits.
struct ShaderOrder {
  std::string title;
  std::string path;
  // Must match one entry point.
  v1::Selection selection;
  v1::CompileSettings settings;
  std::string build_options;
};

// Compiles on a miss. The binary is in artifact().binary().content(). Errors name the file.
// The errors and warnings of OpenCL C go to `on_log`.
absl::StatusOr<v1::Result> obtain_shader(Connection& connection, const ShaderOrder& shader,
                                         absl::FunctionRef<void(const std::string&)> on_log);

}  // namespace kiln::client
