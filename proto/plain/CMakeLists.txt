# The messages that libkiln needs, as classes with no runtime library; see message.h.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_file(KILN_PROTOZERO protozero/pbf_reader.hpp REQUIRED)

set(headers)
foreach(name v1/compile v1/devices v1/driver_profile v1/service v1/signed internal/module
    internal/origin internal/replay)
  set(proto ${PROJECT_SOURCE_DIR}/proto/kiln/${name}.proto)
  set(header ${CMAKE_CURRENT_BINARY_DIR}/kiln/${name}.pb.h)
  add_custom_command(OUTPUT ${header} DEPENDS generate.py ${proto} VERBATIM
    COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${proto} ${header})
  list(APPEND headers ${header})
endforeach()
add_library(kiln_plain_proto INTERFACE ${headers})
target_include_directories(kiln_plain_proto SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kiln_plain_proto INTERFACE absl::strings)
