find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)

kiln_program(mesa_player SOURCES player.cc USES kiln_mesa_device kiln_replayer)
set_target_properties(mesa_player PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

kiln_library(kiln_mesa_testing SOURCES peers.cc
  USES kiln_replay_proto kiln_test_support HIDES kiln_vulkan_split)
add_dependencies(kiln_mesa_testing mesa_player drm-shim)

set(aarch64_player "")
if(TARGET kiln_aarch64_core)
  set(aarch64_player ${CMAKE_CURRENT_BINARY_DIR}/aarch64/mesa_player)
  get_target_property(flags kiln_aarch64_core FLAGS)
  get_target_property(link kiln_aarch64_core LINK)
  kiln_cross_build(kiln_aarch64_player OUTPUT ${aarch64_player}
    SOURCES mesa/probe/kernel.cc mesa/probe/survey.cc tests/mesa/player.cc
    FLAGS ${flags} LINK ${link} DEPENDS kiln_aarch64_core)
  add_dependencies(kiln_mesa_testing kiln_aarch64_player)
endif()
target_compile_definitions(kiln_mesa_testing PRIVATE KILN_PLAYER="$<TARGET_FILE:mesa_player>"
  KILN_AARCH64_PLAYER="${aarch64_player}" KILN_MESA_PROGRAMS="$<TARGET_FILE_DIR:mesa-jail>")

kiln_library(kiln_mesa_samples SOURCES samples.cc
  USES kiln_mesa_farm kiln_mesa_testing HIDES kiln_foz absl::str_format)
target_include_directories(kiln_mesa_samples SYSTEM PRIVATE ${Drm_INCLUDE_DIRS})

kiln_test(mesa_test SOURCES formats_test.cc host_test.cc
  USES kiln_channel kiln_mesa_samples kiln_system ZLIB::ZLIB)
kiln_test(mesa_peers_test CORPUS SOURCES peers_test.cc USES kiln_mesa_samples)

add_test(NAME MesaTree.UnpacksASignedArchive
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tree_test.sh ${PROJECT_SOURCE_DIR}/scripts/kiln-mesa-tree)
set_tests_properties(MesaTree.UnpacksASignedArchive PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
