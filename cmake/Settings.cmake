# Compiler settings, and the functions through which every folder declares its targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# The libraries also go into the OpenCL driver, which exports only what it names.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Constant folding must round alike on every host, so the host compiler may not fuse operations.
add_compile_options(-ffp-contract=off -fno-math-errno -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)

# Each library that is loaded for nothing slows every start, and is one more for a package to need.
add_link_options(LINKER:--as-needed)

if(KILN_SANITIZE)
  add_compile_options(-O1 -fsanitize=${KILN_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  set(CMAKE_CXX_FLAGS_DEBUG -gline-tables-only)
  add_link_options(-fsanitize=${KILN_SANITIZE})
endif()
# Seeing it, protobuf's headers would lay a map out otherwise than its library does.
if(KILN_SANITIZE STREQUAL thread)
  add_compile_options(-U__SANITIZE_THREAD__)
endif()
# The fuzzers' mutators know their formats, and counting edges alone slows the other tests little.
if(KILN_SANITIZE MATCHES fuzzer)
  add_compile_options(-fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth)
endif()

add_library(kiln_settings INTERFACE)
target_include_directories(kiln_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(kiln_settings INTERFACE
  -Wall -Wextra -Wshadow -Wimplicit-fallthrough -Werror -Wno-missing-field-initializers)

include(${CMAKE_CURRENT_LIST_DIR}/Precompiled.cmake)

# kiln_library(NAME SOURCES file... [USES library...] [HIDES library...])
# USES passes a dependency on to the library's users; HIDES keeps its headers private.
function(kiln_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;HIDES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC kiln_settings ${arg_USES} PRIVATE ${arg_HIDES})
  kiln_use_precompiled(${name})
endfunction()

# kiln_program(NAME SOURCES file... [USES library...])
function(kiln_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE kiln_settings ${arg_USES})
  kiln_use_precompiled(${name})
endfunction()
