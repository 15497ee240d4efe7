kiln_library(kiln_mesa_client SOURCES captures.cc databases.cc pipelines.cc profiles.cc
  USES kiln_client kiln_device_folder kiln_mesa_device kiln_mesa_proto HIDES kiln_vulkan_split)

find_package(LibLZMA REQUIRED)
target_link_libraries(kiln_sync PRIVATE kiln_mesa_client LibLZMA::LibLZMA)

target_sources(kiln PRIVATE declare.cc devices.cc exec.cc targets.cc)
target_link_libraries(kiln PRIVATE kiln_mesa_client)
