# Building for AArch64 on another CPU. KILN_AARCH64_GXX is false if there is no cross toolchain.

find_program(KILN_AARCH64_GXX aarch64-linux-gnu-g++)

# kiln_cross_build(NAME OUTPUT file SOURCES file... [LIBRARIES target...] [FLAGS flag...]
#                  [LINK flag...] [DEPENDS target...])
# The sources may use header-only libraries, and the sources of LIBRARIES are compiled with them.
function(kiln_cross_build name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "OUTPUT" "SOURCES;LIBRARIES;FLAGS;LINK;DEPENDS")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  kiln_append_sources(arg_SOURCES ${arg_LIBRARIES})
  # Clang borrows that toolchain's libraries.
  set(cross ${CMAKE_CXX_COMPILER} --target=aarch64-linux-gnu)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  cmake_path(GET arg_OUTPUT PARENT_PATH output_folder)
  file(MAKE_DIRECTORY ${folder} ${output_folder})

  set(objects "")
  foreach(source ${arg_SOURCES})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    string(MAKE_C_IDENTIFIER ${path} object)
    set(object ${folder}/${object}.o)
    add_custom_command(OUTPUT ${object} COMMENT "Cross-compiling ${path}"
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${cross} -std=c++20 -O2 -ffp-contract=off ${arg_FLAGS}
        -I${PROJECT_SOURCE_DIR} -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} DEPFILE ${object}.d VERBATIM)
    list(APPEND objects ${object})
  endforeach()

  set(linked_files ${arg_LINK})
  list(FILTER linked_files INCLUDE REGEX "^/")
  add_custom_command(OUTPUT ${arg_OUTPUT} COMMAND ${cross} ${objects} ${arg_LINK} -o ${arg_OUTPUT}
    DEPENDS ${objects} ${linked_files} VERBATIM)
  add_custom_target(${name} DEPENDS ${arg_OUTPUT})
  if(arg_DEPENDS)
    add_dependencies(${name} ${arg_DEPENDS})
  endif()
endfunction()

# kiln_append_sources(LIST target...): adds the full paths of the targets' own sources.
function(kiln_append_sources list)
  foreach(library ${ARGN})
    get_target_property(names ${library} SOURCES)
    get_target_property(source_dir ${library} SOURCE_DIR)
    list(TRANSFORM names PREPEND ${source_dir}/ REGEX "^[^/]")
    list(APPEND ${list} ${names})
  endforeach()
  set(${list} ${${list}} PARENT_SCOPE)
endfunction()
