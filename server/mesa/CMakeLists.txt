find_package(LibLZMA REQUIRED)

target_sources(kilnd PRIVATE bundles.cc captures.cc edition.cc farm.cc pipelines.cc profiles.cc replayer.cc
  service.cc)
target_link_libraries(kilnd PRIVATE kiln_mesa_farm kiln_mesa_grpc kiln_vulkan_split
  absl::cleanup absl::flat_hash_map LibLZMA::LibLZMA)
