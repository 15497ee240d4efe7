kiln_library(kiln_opencl_options SOURCES options.cc)

file(READ ${KILN_OPENCL_BASE_HEADER} base_header)
file(CONFIGURE OUTPUT base_header.cc @ONLY CONTENT [[
namespace kiln::opencl_c {
extern const char kBaseHeader[] = R"header(@base_header@)header";
}
]])

# Clang's own CMake package would link libLLVM.so, beside the static LLVM that the worker has.
set(clang_libraries CodeGen Frontend Options Parse Serialization Sema APINotes Edit
  AnalysisLifetimeSafety Analysis ASTMatchers AST Support Lex Basic)
list(TRANSFORM clang_libraries REPLACE ".+" "${LLVM_LIBRARY_DIR}/libclang\\0.a")
llvm_map_components_to_libnames(llvm_libraries SPIRVCodeGen SPIRVDesc SPIRVInfo Coverage
  FrontendDriver FrontendHLSL FrontendOpenMP ipo Option)

kiln_library(kiln_opencl_c
  SOURCES back_end_faults.cc back_end_state.cc base_header.cc build.cc built_in_call.cc clang.cc
    compile.cc conversions.cc growth.cc kernel_info.cc mend.cc simplify.cc synchronisation.cc
  USES kiln_service_proto absl::statusor
  HIDES kiln_opencl_options kiln_spirv_link absl::flat_hash_map absl::strings ${clang_libraries}
    ${llvm_libraries})
target_include_directories(kiln_opencl_c SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# Clang's code generator refers to all of LLVM's optimisers, in functions that Kiln never calls.
target_link_options(kiln_opencl_c INTERFACE LINKER:--gc-sections)

# Clang has no hook between reading a designator and filling its array, so growth.cc wraps a call.
string(CONCAT act_on_designators _ZN5clang4Sema26ActOnDesignatedInitializer
  ERNS_11DesignationENS_14SourceLocationEbNS_12ActionResultIPNS_4ExprELb1EEE)
target_link_options(kiln_opencl_c INTERFACE LINKER:--wrap=${act_on_designators})
set_source_files_properties(growth.cc
  PROPERTIES COMPILE_DEFINITIONS KILN_ACT_ON_DESIGNATORS="${act_on_designators}")

execute_process(COMMAND ${CMAKE_NM} --print-size ${LLVM_LIBRARY_DIR}/libLLVMSPIRVCodeGen.a
  OUTPUT_VARIABLE symbols ERROR_QUIET COMMAND_ERROR_IS_FATAL ANY)
if(symbols MATCHES "([0-9a-f]+) B _ZN4llvm19SPIRVModuleAnalysis3MAIE")
  set_source_files_properties(back_end_state.cc
    PROPERTIES COMPILE_DEFINITIONS KILN_BACK_END_STATE_BYTES=0x${CMAKE_MATCH_1})
endif()
