find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_file(KILN_SPIRV_GRAMMAR spirv/unified1/spirv.core.grammar.json REQUIRED)

add_custom_command(OUTPUT grammar_tables.inc
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_grammar.py
    ${KILN_SPIRV_GRAMMAR} grammar_tables.inc
  DEPENDS generate_grammar.py ${KILN_SPIRV_GRAMMAR} VERBATIM)

kiln_precompile(kiln_spirv_headers HEADERS <compiler_core/spirv/normalise/draft.h>)
kiln_library(kiln_spirv_module
  SOURCES grammar.cc grammar_tables.inc
    normalise/assemble.cc normalise/decoration_groups.cc normalise/draft.cc
    normalise/foreign_file.cc normalise/interface.cc normalise/normalise.cc normalise/parse.cc
    normalise/read.cc normalise/repair_control_flow.cc normalise/repair_kernels.cc
    normalise/repair_layouts.cc
    normalise/repair_memory.cc normalise/repair_requirements.cc normalise/write.cc
    validate/call_depth.cc validate/dominance.cc validate/flow_graph.cc
    validate/loose_booleans.cc validate/shortcut.cc validate/sizes.cc validate/structure.cc
    validate/validate.cc
  USES absl::statusor
  HIDES absl::strings absl::flat_hash_map absl::flat_hash_set PkgConfig::SpirvTools)
target_include_directories(kiln_spirv_module PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

kiln_library(kiln_spirv_link
  SOURCES link/link.cc link/pointer_casts.cc link/symbols.cc
  USES kiln_spirv_module
  HIDES absl::strings absl::flat_hash_map absl::flat_hash_set SPIRV-Tools-link PkgConfig::SpirvTools)

# Apart, so that the daemon reads values without linking SPIRV-Tools.
kiln_library(kiln_spirv_specialisation
  SOURCES specialisation.cc
  USES absl::statusor
  HIDES absl::strings)

add_subdirectory(translate)
