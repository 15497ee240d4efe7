kiln_test(ops_test SERVICE SOURCES activity_test.cc unread_module_test.cc
  USES kiln_activity kiln_client kiln_devices_proto kiln_mesa_proto kiln_store kiln_test_daemon)

# Debian's own, since that is the one that has Debian's Selenium.
find_program(KILN_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
foreach(name Dashboard Http Prometheus)
  string(TOLOWER ${name} file)
  add_test(NAME Monitoring.${name}
    COMMAND ${KILN_SYSTEM_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file}_test.py)
  set_tests_properties(Monitoring.${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77
    ENVIRONMENT
    "KILN_PROGRAM_DIR=$<TARGET_FILE_DIR:kilnd>;KILN_EXAMPLE_DRIVER=$<TARGET_FILE:example_driver>")
endforeach()
set_tests_properties(Monitoring.Http Monitoring.Prometheus PROPERTIES LABELS service)
add_dependencies(service_tests example_driver)
