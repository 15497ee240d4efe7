add_subdirectory(isa)
add_subdirectory(simulator)
add_subdirectory(codegen)
add_subdirectory(bifrost)
