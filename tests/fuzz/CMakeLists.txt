find_package(CLI11 REQUIRED)
find_package(gRPC REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)
find_package(LibLZMA REQUIRED)
find_package(spdlog REQUIRED)
find_package(tomlplusplus REQUIRED)
pkg_check_modules(Httplib REQUIRED IMPORTED_TARGET cpp-httplib)

kiln_program(kiln_fuzz
  SOURCES compiler.cc files.cc main.cc mutate.cc mutate_spirv.cc requests.cc
    # All of the daemon but its main function.
    "$<FILTER:$<TARGET_OBJECTS:kilnd>,EXCLUDE,/main.cc.o$>"
  USES $<TARGET_PROPERTY:kilnd,LINK_LIBRARIES> kiln_compiler kiln_farm_inputs kiln_foz
    kiln_opencl_c kiln_runnable kiln_test_daemon PkgConfig::Httplib)
set_target_properties(kiln_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)

if(KILN_SANITIZE MATCHES fuzzer)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER}
    -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
  target_link_libraries(kiln_fuzz PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,${libfuzzer}>")
  # The mutators are no part of what is explored.
  target_compile_options(kiln_fuzz PRIVATE -fno-sanitize-coverage=inline-8bit-counters,pc-table)
endif()

set(samples examples/shaders/prefix_sum.comp examples/shaders/vignette.frag
  tests/benchmarks/opencl/kernels/histogram.cl tests/compiler_core/passes/unroll_loops.ir
  tests/formats/1/shader.spvasm)
foreach(target spirv ir-text ir-binary binary foz pack requests)
  add_test(NAME Fuzz.${target} COMMAND kiln_fuzz --target=${target} --try=200 ${samples}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
