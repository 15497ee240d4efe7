add_test(NAME Manual
  COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py $<TARGET_FILE_DIR:kilnd>)
