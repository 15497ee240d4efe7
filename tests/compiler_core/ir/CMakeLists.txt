kiln_test(ir_test
  SOURCES builder_test.cc divergence_test.cc evaluate_test.cc forms_test.cc rules_test.cc
  USES kiln_passes kiln_random_programs)
