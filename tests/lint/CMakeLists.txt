# scripts/lint.sh loads it into clang-tidy, which has the libraries that it needs.
add_library(own_code_only MODULE own_code_only.cc)
target_link_libraries(own_code_only PRIVATE kiln_settings)
target_include_directories(own_code_only SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
