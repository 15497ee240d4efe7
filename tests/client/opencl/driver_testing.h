// Kiln's driver behind the real ICD loader, with a cache and a daemon of the test's own.

#pragma once

#include <CL/cl.h>
#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/support/daemon.h"

namespace kiln::test {

inline const std::filesystem::path kBuildDir = KILN_BUILD_DIR;
inline const std::filesystem::path kDriver = kBuildDir / "lib/libkiln_opencl.so";

// Throws, which ends the test, unless the call succeeded.
void check(cl_int status);

// The code of a call whose last parameter is the place for it.
cl_int code_of(auto call, auto... arguments) {
  cl_int code = CL_SUCCESS;
  call(arguments..., &code);
  return code;
}

// The result of such a call, which must succeed.
auto create(auto call, auto... arguments) {
  cl_int code = CL_SUCCESS;
  const auto result = call(arguments..., &code);
  check(code);
  return result;
}

template <typename T>
std::vector<T> query_list(auto call, auto... arguments) {
  size_t size = 0;
  check(call(arguments..., 0, nullptr, &size));
  EXPECT_EQ(size % sizeof(T), 0);
  std::vector<T> list(size / sizeof(T));
  check(call(arguments..., size, static_cast<void*>(list.data()), nullptr));
  return list;
}

template <typename T>
T query(auto call, auto... arguments) {
  const std::vector<T> list = query_list<T>(call, arguments...);
  EXPECT_EQ(list.size(), 1);
  return list.at(0);
}

std::string query_text(auto call, auto... arguments) {
  return query_list<char>(call, arguments...).data();
}

// Three numbers, for the length of a call.
struct Xyz {
  size_t numbers[3];
  operator const size_t*() const { return numbers; }
};

class Driver : public testing::Test {
 protected:
  Driver();
  ~Driver() override;

  void start_daemon();
  void stop_daemon() { daemon_.reset(); }
  std::filesystem::path cache_folder() const { return folder / "cache"; }
  std::vector<std::filesystem::path> cache_entries() const;

  // What these make is released when the test ends.
  cl_context new_context();
  cl_command_queue new_queue(cl_command_queue_properties flags = 0);
  cl_event new_user_event();
  cl_mem new_buffer(size_t size, cl_mem_flags flags = 0, void* host = nullptr);
  cl_mem new_image(cl_image_format format, cl_image_desc description, cl_mem_flags flags = 0,
                   void* host = nullptr);
  cl_program from_source(const std::string& source);
  // A kernel that stores specialisation constant 3. Its module is also left as `k.spv`.
  cl_program from_il(const std::string& addressing);
  cl_program from_binary(const std::string& binary);
  // Throws the log if the build fails.
  cl_program built(cl_program program, const char* options = "");
  cl_kernel kernel_of(cl_program program, const char* name = "k");

  template <typename Handle>
  Handle keep(Handle handle, cl_int (*release)(Handle)) {
    releases_.emplace_back([=] { EXPECT_EQ(release(handle), CL_SUCCESS); });
    return handle;
  }

  template <typename T>
  cl_mem buffer_of(std::vector<T> items) {
    return new_buffer(items.size() * sizeof(T), CL_MEM_COPY_HOST_PTR, items.data());
  }

  template <typename T>
  std::vector<T> read(cl_mem buffer) {
    const auto size = query<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    std::vector<T> items(size / sizeof(T));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, items.data(), 0, nullptr, nullptr));
    return items;
  }

  template <typename... Values>
  static void set_arguments(cl_kernel kernel, Values... values) {
    cl_uint index = 0;
    (check(clSetKernelArg(kernel, index++, sizeof(Values), static_cast<void*>(&values))), ...);
  }

  // An empty local size leaves it to the driver.
  cl_int launch(cl_kernel kernel, const std::vector<size_t>& global,
                const std::vector<size_t>& local = {});
  // What kernel `k` writes to its one argument, an int for each work-item.
  std::vector<int> run(cl_program program, size_t items);

  std::string log_of(cl_program program) const;
  static std::string binary_of(cl_program program);

  TempDir folder;
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_context context = nullptr;
  cl_command_queue queue = nullptr;

 private:
  std::optional<Daemon> daemon_;
  std::vector<std::function<void()>> releases_;
};

class DriverWithDaemon : public Driver {
 protected:
  DriverWithDaemon() { start_daemon(); }
};

}  // namespace kiln::test
