# Linked statically: a worker starts, and calls within LLVM run, much faster than with libLLVM.so.
llvm_map_components_to_libnames(llvm_libraries
  X86CodeGen X86Disassembler AArch64CodeGen AArch64Disassembler MCDisassembler Object)

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS})
kiln_precompile(kiln_llvm_headers HEADERS <compiler_core/targets/llvmpipe/codegen/kernel.h>)

kiln_library(kiln_llvmpipe_codegen
  SOURCES codegen/alu.cc codegen/aos.cc codegen/atomics.cc codegen/disassemble.cc codegen/kernel.cc
          codegen/lane_memory.cc codegen/llvm_pipeline.cc codegen/memory.cc codegen/object_writer.cc
          codegen/regions.cc codegen/soa_control.cc codegen/soa_operations.cc
          codegen/transpose.cc codegen/workgroup_loop.cc lane_facts.cc pauses.cc
  USES kiln_passes kiln_compile_proto
  HIDES ${llvm_libraries})

kiln_library(kiln_llvmpipe
  SOURCES guard_spare_lanes.cc llvmpipe.cc lower_discards.cc lower_emits.cc lower_interpolation.cc
          lower_system_values.cc suits_aos.cc
  USES kiln_passes kiln_llvmpipe_codegen)
