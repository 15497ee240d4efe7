kiln_library(kiln_ir
  SOURCES algebra.cc builder.cc builder_scopes.cc divergence.cc evaluate.cc fold.cc function.cc
          io_layout.cc parse.cc portable_math.cc print.cc refs.cc rewriter.cc scope_tree.cc
          serialise.cc shader.cc value_table.cc verify.cc
  USES absl::fixed_array absl::inlined_vector absl::strings absl::flat_hash_map absl::function_ref)
