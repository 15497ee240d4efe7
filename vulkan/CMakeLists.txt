find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_file(KILN_VULKAN_REGISTRY vulkan/registry/vk.xml PATH_SUFFIXES share REQUIRED)
find_program(KILN_GLSLANG glslangValidator REQUIRED)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/registry)
add_custom_command(OUTPUT ${generated}/types.inc ${generated}/tables.inc
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/registry/generate.py
    ${KILN_VULKAN_REGISTRY} ${KILN_SPIRV_GRAMMAR} ${generated}
  DEPENDS registry/generate.py registry/registry.py registry/kiln.xml
    ${KILN_VULKAN_REGISTRY} ${KILN_SPIRV_GRAMMAR} VERBATIM)
set(cover ${CMAKE_CURRENT_BINARY_DIR}/replay/cover.inc)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/replay)
add_custom_command(OUTPUT ${cover}
  COMMAND ${KILN_GLSLANG} --quiet -V -x -o ${cover} ${CMAKE_CURRENT_SOURCE_DIR}/replay/cover.vert
  DEPENDS replay/cover.vert VERBATIM)
add_custom_target(kiln_vulkan_registry DEPENDS ${generated}/types.inc ${generated}/tables.inc ${cover})

# This and kiln_replayer need only the C++ library, as they are also built for aarch64.
kiln_library(kiln_vulkan_codec SOURCES registry/codec.cc registry/description.cc registry/schema.cc
  USES nlohmann_json::nlohmann_json)
target_include_directories(kiln_vulkan_codec PUBLIC ${PROJECT_BINARY_DIR})
add_dependencies(kiln_vulkan_codec kiln_vulkan_registry)
kiln_library(kiln_replayer
  SOURCES replay/device.cc replay/first_use.cc replay/replayer.cc replay/resources.cc
    replay/shader.cc replay/support.cc
  HIDES kiln_vulkan_codec)

kiln_library(kiln_foz SOURCES fossilize_forms.cc foz.cc foz_objects.cc
  USES kiln_vulkan_codec absl::function_ref absl::statusor HIDES absl::strings ZLIB::ZLIB)
kiln_library(kiln_vulkan_split SOURCES pipeline.cc split.cc
  USES kiln_digest absl::function_ref HIDES kiln_foz kiln_system)

kiln_program(kiln-replay SOURCES replay_main.cc
  USES kiln_replayer kiln_vulkan_codec kiln_vulkan_split absl::str_format CLI11::CLI11
    ${CMAKE_DL_LIBS})
target_compile_definitions(kiln-replay PRIVATE KILN_VERSION="${PROJECT_VERSION}")
install(TARGETS kiln-replay DESTINATION bin COMPONENT device)

kiln_library(kiln_recorder SOURCES layer/draws.cc layer/ignored.cc layer/recorder.cc layer/writer.cc
  USES kiln_foz HIDES kiln_digest kiln_system absl::cleanup absl::hash absl::strings Threads::Threads)

add_library(kiln_layer MODULE layer/entry.cc layer/hooks.cc)
target_link_libraries(kiln_layer PRIVATE kiln_recorder absl::strings)
# Its threads outlive any dlclose.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/layer/exports.map)
target_link_options(kiln_layer PRIVATE
  LINKER:--version-script=${exports},--gc-sections,-z,nodelete)
# The manifest names it by a relative path, here as when it is installed.
set_target_properties(kiln_layer PROPERTIES OUTPUT_NAME VkLayer_KILN_capture
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kiln LINK_DEPENDS ${exports})
set(manifest layer/VkLayer_KILN_capture.json)
configure_file(${manifest} ${PROJECT_BINARY_DIR}/share/vulkan/explicit_layer.d/VkLayer_KILN_capture.json
  COPYONLY)
install(TARGETS kiln_layer DESTINATION lib/kiln COMPONENT device)
install(FILES ${manifest} DESTINATION share/vulkan/explicit_layer.d COMPONENT device)
