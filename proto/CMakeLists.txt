# kiln_proto_library(NAME FILES proto... [USES library...]): C++ for the messages of .proto files.
function(kiln_proto_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FILES;USES")
  add_library(${name} STATIC ${arg_FILES})
  protobuf_generate(TARGET ${name} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf ${arg_USES})
endfunction()

kiln_proto_library(kiln_compile_proto FILES kiln/v1/compile.proto)
