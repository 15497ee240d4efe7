# The parts that know nothing of the OpenCL API.
kiln_library(kiln_opencl_builds SOURCES binary.cc build_cache.cc builder.cc model.cc published.cc
  seal.cc
  USES kiln_digest
  HIDES kiln_identity kiln_system libkiln ${CMAKE_DL_LIBS})

add_compile_definitions(CL_TARGET_OPENCL_VERSION=300)
kiln_precompile(kiln_driver_headers HEADERS <client/opencl/context.h> <client/opencl/entry.h>)

add_library(kiln_opencl MODULE
  allocation.cc box.cc buffer.cc context.cc device.cc event.cc executable.cc icd.cc il.cc image.cc
  image_commands.cc image_format.cc kernel.cc launch.cc memory.cc object.cc platform.cc program.cc
  program_calls.cc queue.cc sampler.cc scheduler.cc unsupported.cc)
target_link_libraries(kiln_opencl PRIVATE
  kiln_opencl_builds kiln_opencl_headers kiln_opencl_options kiln_runnable kiln_system)
kiln_use_precompiled(kiln_opencl)
target_compile_definitions(kiln_opencl PRIVATE KILN_VERSION="${PROJECT_VERSION}")
# Its threads outlive any dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(kiln_opencl PRIVATE
  LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
# The driver runs ../bin/kiln, here as when it is installed.
set_target_properties(kiln_opencl PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/etc/OpenCL/vendors/kiln.icd
  CONTENT "$<TARGET_FILE:kiln_opencl>\n")

set(KILN_ICD_DIR etc/OpenCL/vendors CACHE STRING
  "Where kiln.icd is installed: an absolute path, or one under the prefix")
install(TARGETS kiln_opencl DESTINATION lib)
install_configured(kiln.icd.in ${KILN_ICD_DIR}/kiln.icd device)
