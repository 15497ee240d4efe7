// A plain OpenCL program that times one kernel on the first device, and checks its results.
// scripts/benchmark.py runs it on each driver.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <memory>
#include <sstream>
#include <stdexcept>

#include "tests/benchmarks/opencl/workloads.h"

namespace kiln::benchmark {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;
using Kind = Argument::Kind;

constexpr const char* kUsage =
    "usage: time_opencl list          the kernels\n"
    "       time_opencl KERNEL N      the milliseconds of the fastest of N launches\n"
    "       time_opencl large N       the same for `reduce` on ten times its data\n"
    "       time_opencl latency N     those of the median of N launches that do next to nothing\n"
    "       time_opencl first N       the monotonic clock, in milliseconds, after a first launch\n"
    "                                 of a kernel from a program that has N\n"
    "Kernels are built with the options in $OPENCL_BUILD_OPTIONS.\n";

void check(cl_int error, const std::string& call) {
  if (error != CL_SUCCESS) throw std::runtime_error(call + " gave error " + std::to_string(error));
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

template <typename Handle>
Owned<Handle> create(const char* what, cl_int (*release)(Handle), auto make, auto... arguments) {
  cl_int error = CL_SUCCESS;
  Owned<Handle> handle(make(arguments..., &error), release);
  check(error, std::string("creating ") + what);
  return handle;
}

cl_device_id first_device() {
  cl_platform_id platform = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr), "clGetPlatformIDs");
  cl_device_id device = nullptr;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr), "clGetDeviceIDs");
  return device;
}

// The kernel, and copies of it under other names.
std::string read_source(const std::string& name, int kernels) {
  const std::string path = KILN_KERNEL_DIR "/" + name + ".cl";
  std::string kernel;
  if (!std::getline(std::ifstream(path), kernel, '\0'))
    throw std::runtime_error("cannot read " + path);
  std::ostringstream source;
  source << kernel;
  for (int copy = 1; copy < kernels; ++copy)
    source << "#define " << name << " copy_" << copy << '\n' << kernel << "#undef " << name << '\n';
  return source.str();
}

Owned<cl_program> build(cl_context context, cl_device_id device, const std::string& source) {
  const char* text = source.c_str();
  auto program =
      create("a program", clReleaseProgram, clCreateProgramWithSource, context, 1, &text, nullptr);
  const char* const options = std::getenv("OPENCL_BUILD_OPTIONS");
  if (clBuildProgram(program.get(), 1, &device, options, nullptr, nullptr) == CL_SUCCESS)
    return program;
  std::string log(1 << 16, '\0');
  clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(),
                        nullptr);
  throw std::runtime_error("the build failed: " + log.substr(0, log.find('\0')));
}

class Session {
 public:
  Session(const std::string& name, Workload workload, int kernels = 1)
      : workload_(std::move(workload)),
        device_(first_device()),
        context_(create("a context", clReleaseContext, clCreateContext, nullptr, 1, &device_,
                        nullptr, nullptr)),
        queue_(create("a queue", clReleaseCommandQueue, clCreateCommandQueue, context_.get(),
                      device_, 0)),
        program_(build(context_.get(), device_, read_source(name, kernels))),
        kernel_(create("a kernel", clReleaseKernel, clCreateKernel, program_.get(), name.c_str())) {
    for (cl_uint i = 0; i < workload_.arguments.size(); ++i) set_argument(i);
  }

  // In order of time. Every launch starts from the same memory.
  std::vector<Milliseconds> time_launches(int count) {
    std::vector<Milliseconds> times;
    for (int i = 0; i < count; ++i) {
      reset_outputs();
      const Clock::time_point start = Clock::now();
      launch();
      times.emplace_back(Clock::now() - start);
    }
    check_outputs();
    std::ranges::sort(times);
    return times;
  }

  void launch() {
    const size_t* const local = workload_.local.empty() ? nullptr : workload_.local.data();
    check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), workload_.global.size(), nullptr,
                                 workload_.global.data(), local, 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
    check(clFinish(queue_.get()), "clFinish");
  }

  void check_outputs() {
    for (const auto& [position, buffer] : buffers_) {
      const Argument& argument = workload_.arguments[position];
      if (argument.kind != Kind::kOutput) continue;
      std::vector<std::byte> bytes(argument.bytes.size());
      check(clEnqueueReadBuffer(queue_.get(), buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(),
                                0, nullptr, nullptr),
            "clEnqueueReadBuffer");
      if (argument.is_right(bytes)) continue;
      throw std::runtime_error("argument " + std::to_string(position) + " holds wrong results");
    }
  }

 private:
  void set_argument(cl_uint position) {
    auto& [kind, bytes, is_right] = workload_.arguments[position];
    const auto set = [&](size_t size, const void* value) {
      check(clSetKernelArg(kernel_.get(), position, size, value), "clSetKernelArg");
    };
    if (kind == Kind::kValue) return set(bytes.size(), bytes.data());
    if (kind == Kind::kLocal) return set(bytes.size(), nullptr);
    const cl_mem_flags use = kind == Kind::kInput ? CL_MEM_READ_ONLY : CL_MEM_READ_WRITE;
    auto buffer = create("a buffer", clReleaseMemObject, clCreateBuffer, context_.get(),
                         use | CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data());
    const cl_mem handle = buffer.get();
    set(sizeof(cl_mem), static_cast<const void*>(&handle));
    buffers_.emplace(position, std::move(buffer));
  }

  void reset_outputs() {
    for (const auto& [position, buffer] : buffers_) {
      const auto& [kind, bytes, is_right] = workload_.arguments[position];
      if (kind != Kind::kOutput) continue;
      check(clEnqueueWriteBuffer(queue_.get(), buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(),
                                 0, nullptr, nullptr),
            "clEnqueueWriteBuffer");
    }
    check(clFinish(queue_.get()), "clFinish");
  }

  Workload workload_;
  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  std::map<cl_uint, Owned<cl_mem>> buffers_;
};

Milliseconds clock_after_first_launch(int kernels) {
  Session session("matmul_tiled", small_product(), kernels);
  session.launch();
  const Milliseconds now = Clock::now().time_since_epoch();
  session.check_outputs();
  return now;
}

void print(Milliseconds time) {
  std::cout << std::fixed << std::setprecision(6) << time.count() << '\n';
}

// False if the command makes no sense.
bool run(const std::string& command, int count) {
  if (command == "list") {
    for (const auto& [name, make] : timed_workloads()) std::cout << name << '\n';
  } else if (count > 0 && command == "first") {
    print(clock_after_first_launch(count));
  } else if (count > 0 && command == "large") {
    print(Session("reduce", large_reduction()).time_launches(count).front());
  } else if (count > 0 && command == "latency") {
    print(Session("increment", one_increment()).time_launches(count)[count / 2]);
  } else if (count > 0 && timed_workloads().contains(command)) {
    print(Session(command, timed_workloads().at(command)()).time_launches(count).front());
  } else {
    return false;
  }
  return true;
}

}  // namespace
}  // namespace kiln::benchmark

int main(int argc, char** argv) {
  try {
    if (argc > 1 && kiln::benchmark::run(argv[1], argc > 2 ? std::stoi(argv[2]) : 0)) return 0;
    std::cerr << kiln::benchmark::kUsage;
    return 2;
  } catch (const std::exception& error) {
    std::cerr << "time_opencl: " << error.what() << '\n';
    return 1;
  }
}
