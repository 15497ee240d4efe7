kiln_library(kiln_test_servers SOURCES servers.cc USES kiln_s3 kiln_system kiln_test_daemon)

kiln_program(cluster_test SOURCES parts_test.cc queue_test.cc storage_test.cc tokens_test.cc
  USES kiln_nats kiln_test_scripted_daemon kiln_test_servers GTest::gmock GTest::gtest_main)
target_compile_definitions(cluster_test
  PRIVATE KILN_CLUSTER_MANUAL="${PROJECT_SOURCE_DIR}/docs/operator/cluster.md")

# The cases that need servers are one test, so that they share SeaweedFS, which is slow to start.
# They mostly wait, and so start first.
set(serverless "Credentials.*:Objects.*:Joining.*:*/local")
add_test(NAME Cluster.WithoutServers COMMAND cluster_test --gtest_filter=${serverless})
add_test(NAME Cluster.WithServers COMMAND cluster_test --gtest_filter=-${serverless})
set_tests_properties(Cluster.WithServers
  PROPERTIES COST 1000 TIMEOUT 900 SKIP_REGULAR_EXPRESSION "is not on PATH")
set_tests_properties(Cluster.WithoutServers Cluster.WithServers PROPERTIES LABELS service)
add_dependencies(service_tests cluster_test)

kiln_program(kiln_cluster_benchmark SOURCES benchmark.cc
  USES kiln_test_servers absl::str_format GTest::gmock)
set_target_properties(cluster_test kiln_cluster_benchmark
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
