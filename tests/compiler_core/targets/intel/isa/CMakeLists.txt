kiln_test(intel_isa_test SOURCES encoding_test.cc isa_test.cc USES kiln_test_iga)
kiln_test(intel_isa_mesa_test CORPUS SOURCES haswell_test.cc mesa_test.cc
  USES kiln_test_iga kiln_test_mesa absl::strings absl::str_format)
kiln_test(intel_iga_test SOURCES own_shaders_test.cc USES kiln_kernel_testing kiln_test_iga)
kiln_test(intel_iga_corpus_test CORPUS SOURCES corpus_test.cc USES kiln_compiler kiln_test_iga)
