kiln_test(service_test SERVICE
  SOURCES inspect_test.cc program_test.cc run_kernel_test.cc run_test.cc service_test.cc
  USES kiln_picture kiln_test_daemon absl::strings)

# The loader's tests are here too, as they need the compiler, which is slow to link.
kiln_test(llvmpipe_test
  SOURCES aos_test.cc compute_test.cc cpu_shader.cc graphics_test.cc large_shader_test.cc
    uniforms_test.cc ../client/loader_test.cc
  USES kiln_compiler kiln_runtime kiln_test_support)

kiln_test(kernel_test SOURCES kernel_pointers_test.cc kernel_test.cc
  USES kiln_kernel_testing absl::strings)
