#include "tests/client/opencl/driver_testing.h"

#include <cstdlib>
#include <stdexcept>

namespace kiln::test {

namespace fs = std::filesystem;

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

Driver::Driver() {
  setenv("OCL_ICD_VENDORS", (kBuildDir / "etc/OpenCL/vendors").c_str(), 1);
  setenv("KILN_CACHE_DIR", cache_folder().c_str(), 1);
  setenv("KILN_DEVICE_DIR", (folder / "device").c_str(), 1);
  setenv("KILN_SERVER", ("unix:" + (folder / "absent.sock").string()).c_str(), 1);
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr));
  context = new_context();
  queue = new_queue();
}

Driver::~Driver() {
  for (; !releases_.empty(); releases_.pop_back()) releases_.back()();
}

void Driver::start_daemon() { setenv("KILN_SERVER", daemon_.emplace().address().c_str(), 1); }

std::vector<fs::path> Driver::cache_entries() const {
  return {fs::directory_iterator(cache_folder()), {}};
}

cl_context Driver::new_context() {
  return keep(create(clCreateContext, nullptr, 1, &device, nullptr, nullptr), clReleaseContext);
}

cl_command_queue Driver::new_queue(cl_command_queue_properties flags) {
  const cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, flags, 0};
  return keep(create(clCreateCommandQueueWithProperties, context, device, properties),
              clReleaseCommandQueue);
}

cl_event Driver::new_user_event() {
  return keep(create(clCreateUserEvent, context), clReleaseEvent);
}

cl_mem Driver::new_buffer(size_t size, cl_mem_flags flags, void* host) {
  return keep(create(clCreateBuffer, context, flags, size, host), clReleaseMemObject);
}

cl_mem Driver::new_image(cl_image_format format, cl_image_desc description, cl_mem_flags flags,
                         void* host) {
  return keep(create(clCreateImage, context, flags, &format, &description, host),
              clReleaseMemObject);
}

cl_program Driver::from_source(const std::string& source) {
  const char* text = source.c_str();
  return keep(create(clCreateProgramWithSource, context, 1, &text, nullptr), clReleaseProgram);
}

cl_program Driver::from_il(const std::string& addressing) {
  const std::string text = folder.write("k.spvasm", R"(
      OpCapability Addresses
      OpCapability Kernel
      OpMemoryModel )" + addressing + R"( OpenCL
      OpEntryPoint Kernel %k "k"
      OpDecorate %number SpecId 3
      %void = OpTypeVoid
      %int = OpTypeInt 32 0
      %number = OpSpecConstant %int 7
      %pointer = OpTypePointer CrossWorkgroup %int
      %signature = OpTypeFunction %void %pointer
      %k = OpFunction %void None %signature
      %out = OpFunctionParameter %pointer
      %start = OpLabel
      OpStore %out %number
      OpReturn
      OpFunctionEnd)");
  check(
      run_program({"spirv-as", "--target-env", "spv1.1", text, "-o", folder / "k.spv"}).exit_code);
  const std::string il = read_file(folder / "k.spv");
  return keep(create(clCreateProgramWithIL, context, il.data(), il.size()), clReleaseProgram);
}

cl_program Driver::from_binary(const std::string& binary) {
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  return keep(create(clCreateProgramWithBinary, context, 1, &device, &size, &bytes, nullptr),
              clReleaseProgram);
}

cl_program Driver::built(cl_program program, const char* options) {
  if (clBuildProgram(program, 0, nullptr, options, nullptr, nullptr) != CL_SUCCESS)
    throw std::runtime_error(log_of(program));
  return program;
}

cl_kernel Driver::kernel_of(cl_program program, const char* name) {
  return keep(create(clCreateKernel, program, name), clReleaseKernel);
}

cl_int Driver::launch(cl_kernel kernel, const std::vector<size_t>& global,
                      const std::vector<size_t>& local) {
  return clEnqueueNDRangeKernel(queue, kernel, global.size(), nullptr, global.data(),
                                local.empty() ? nullptr : local.data(), 0, nullptr, nullptr);
}

std::vector<int> Driver::run(cl_program program, size_t items) {
  const cl_kernel kernel = kernel_of(program);
  const cl_mem results = new_buffer(items * sizeof(int));
  set_arguments(kernel, results);
  check(launch(kernel, {items}));
  return read<int>(results);
}

std::string Driver::log_of(cl_program program) const {
  return query_text(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
}

std::string Driver::binary_of(cl_program program) {
  std::string binary(query<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* place = binary.data();
  check(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(place), static_cast<void*>(&place),
                         nullptr));
  return binary;
}

}  // namespace kiln::test
