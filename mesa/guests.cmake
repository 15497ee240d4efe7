# The host and the shim run against a tree's libraries, which may be for another CPU. So they have
# the plain messages, their own copy of the C++ library, and no sanitizer.

set(shim_sources mesa/shim/gpu.cc mesa/shim/preload.cc)
set(host_sources mesa/host/main.cc mesa/host/watch.cc)
set(core_sources mesa/probe/devices.cc mesa/probe/library.cc server/worker/channel.cc)
set(replay_libraries kiln_replayer kiln_vulkan_codec)
set(guest_link -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL,--gc-sections)
set(host_link -Wl,--export-dynamic-symbol=open64,--export-dynamic-symbol=scandir64)

add_library(drm-shim MODULE)
add_executable(mesa-host)
list(TRANSFORM shim_sources PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
target_sources(drm-shim PRIVATE ${sources})
set(sources ${host_sources} ${core_sources})
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)
if(KILN_SANITIZE)
  kiln_append_sources(sources ${replay_libraries})
  target_include_directories(mesa-host PRIVATE ${PROJECT_BINARY_DIR})
  add_dependencies(mesa-host kiln_vulkan_registry)
else()
  target_link_libraries(mesa-host PRIVATE ${replay_libraries})
endif()
target_sources(mesa-host PRIVATE ${sources})
target_link_options(mesa-host PRIVATE ${host_link})

set(own_programs ${programs}/${CMAKE_SYSTEM_PROCESSOR})
foreach(guest drm-shim mesa-host)
  target_link_libraries(${guest} PRIVATE kiln_settings kiln_plain_proto)
  target_include_directories(${guest} SYSTEM PRIVATE ${Drm_INCLUDE_DIRS})
  target_compile_options(${guest} PRIVATE -fno-sanitize=all)
  target_link_options(${guest} PRIVATE -fno-sanitize=all ${guest_link})
  set_target_properties(${guest} PROPERTIES PREFIX "" KILN_UNSANITIZED ON
    LIBRARY_OUTPUT_DIRECTORY ${own_programs} RUNTIME_OUTPUT_DIRECTORY ${own_programs})
endforeach()
install(TARGETS drm-shim mesa-host DESTINATION lib/kiln/${CMAKE_SYSTEM_PROCESSOR} COMPONENT server)
add_dependencies(kiln_mesa_farm drm-shim mesa-host)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64 OR NOT KILN_AARCH64_GXX)
  return()
endif()

# The headers that are wanted from this machine's /usr/include are the same for every CPU.
set(flags -fPIC -fvisibility=hidden -ffunction-sections -I${PROJECT_BINARY_DIR}
  -isystem ${PROJECT_BINARY_DIR}/proto/plain -idirafter /usr/include -idirafter /usr/include/libdrm)
set(headers kiln_plain_proto kiln_vulkan_registry)
set(core ${CMAKE_CURRENT_BINARY_DIR}/aarch64-core.o)
kiln_cross_build(kiln_aarch64_core OUTPUT ${core} SOURCES ${core_sources}
  LIBRARIES ${replay_libraries} FLAGS ${flags} LINK -r DEPENDS ${headers})
kiln_cross_build(kiln_aarch64_host OUTPUT ${programs}/aarch64/mesa-host SOURCES ${host_sources}
  FLAGS ${flags} LINK ${core} ${guest_link} ${host_link} DEPENDS kiln_aarch64_core)
kiln_cross_build(kiln_aarch64_shim OUTPUT ${programs}/aarch64/drm-shim.so SOURCES ${shim_sources}
  FLAGS ${flags} LINK -shared ${guest_link} DEPENDS ${headers})
install(DIRECTORY ${programs}/aarch64 DESTINATION lib/kiln USE_SOURCE_PERMISSIONS COMPONENT server)
# Tests link the same core into programs of their own.
set_target_properties(kiln_aarch64_core PROPERTIES FLAGS "${flags}" LINK "${core};${guest_link}")
add_dependencies(kiln_mesa_farm kiln_aarch64_host kiln_aarch64_shim)
