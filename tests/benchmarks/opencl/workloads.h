// The benchmark's launches, each with the results that the host expects of it.

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace kiln::benchmark {

struct Argument {
  enum class Kind : uint8_t { kValue, kLocal, kInput, kOutput };

  Kind kind = Kind::kValue;
  // What a buffer holds before a launch. Of local memory, only the size counts.
  std::vector<std::byte> bytes;
  // Judges what an output holds afterwards.
  std::function<bool(std::span<const std::byte>)> is_right;
};

struct Workload {
  std::vector<Argument> arguments;
  std::vector<size_t> global;
  // Empty to leave it to the driver.
  std::vector<size_t> local;
};

// By the name of the kernel and of its file.
const std::map<std::string, Workload (*)()>& timed_workloads();

// For the kernel reduce, with ten times its usual data.
Workload large_reduction();

// For the kernels matmul_tiled and increment, with next to no work for the host or the device.
Workload small_product();
Workload one_increment();

}  // namespace kiln::benchmark
