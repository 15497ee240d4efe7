# Reading headers is half of the time that a file takes to compile, so each large folder reads those
# that most of its files need once. Files still include what they use; the debug preset builds
# without these.

# A target and its precompiled headers must agree in these.
set(KILN_PRECOMPILED_OPTIONS -pthread -fPIC)
# CMake would mark them as the system's, and so silence the warnings in Kiln's own.
set(CMAKE_PCH_PROLOGUE "")

# kiln_precompile(NAME [USES library...] HEADERS header...): targets that are declared after this, in
# this folder and below, start from these headers and from those that they would have had.
function(kiln_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;HEADERS")
  if(CMAKE_BUILD_TYPE STREQUAL Debug AND NOT KILN_SANITIZE)
    return()
  endif()
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  if(KILN_PRECOMPILED)
    get_target_property(headers ${KILN_PRECOMPILED} PRECOMPILE_HEADERS)
    get_target_property(libraries ${KILN_PRECOMPILED} LINK_LIBRARIES)
  else()
    set(headers ${KILN_STANDARD_HEADERS})
    set(libraries kiln_settings)
  endif()
  target_link_libraries(${name} PRIVATE ${libraries} ${arg_USES})
  target_precompile_headers(${name} PRIVATE ${headers} ${arg_HEADERS})
  # With a time in it, ccache would never find it again.
  target_compile_options(${name} PRIVATE ${KILN_PRECOMPILED_OPTIONS}
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  set(KILN_PRECOMPILED ${name} PARENT_SCOPE)
endfunction()

function(kiln_use_precompiled name)
  if(KILN_PRECOMPILED)
    target_precompile_headers(${name} REUSE_FROM ${KILN_PRECOMPILED})
    target_compile_options(${name} PRIVATE ${KILN_PRECOMPILED_OPTIONS})
  endif()
endfunction()

set(KILN_STANDARD_HEADERS
  <algorithm> <array> <bit> <chrono> <cmath> <condition_variable> <deque> <filesystem> <functional>
  <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span> <string> <thread>
  <unordered_map> <variant> <vector>
  <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/functional/function_ref.h>
  <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/strings/str_join.h> <absl/strings/str_split.h> <absl/time/time.h>)
