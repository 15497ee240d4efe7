target_sources(kilnd PRIVATE captures.cc edition.cc farm.cc pipelines.cc profiles.cc replayer.cc
  service.cc)
target_link_libraries(kilnd PRIVATE kiln_mesa_farm kiln_mesa_grpc kiln_vulkan_split
  absl::flat_hash_map)
