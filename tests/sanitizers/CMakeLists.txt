# For the build with ThreadSanitizer; see own_accesses.cc.

add_library(kiln_own_accesses STATIC own_accesses.cc)
set(templates ${CMAKE_CURRENT_SOURCE_DIR}/own_templates.map)
foreach(function __tsan_memcpy __tsan_memmove __tsan_memset memcmp _ZdlPvm)
  target_link_options(kiln_own_accesses INTERFACE LINKER:--wrap=${function})
endforeach()
target_link_options(kiln_own_accesses INTERFACE
  $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:LINKER:--version-script=${templates}>)
target_link_libraries(kiln_settings INTERFACE
  $<$<NOT:$<BOOL:$<TARGET_PROPERTY:KILN_UNSANITIZED>>>:kiln_own_accesses>)

kiln_test(own_accesses_test SERVICE SOURCES own_accesses_test.cc)
