# OpenSSL takes longer to start than all the rest of the OpenCL driver.
pkg_check_modules(Nettle REQUIRED IMPORTED_TARGET nettle)
pkg_check_modules(Hogweed REQUIRED IMPORTED_TARGET hogweed)
pkg_check_modules(RocksDb REQUIRED IMPORTED_TARGET rocksdb)
pkg_check_modules(Curl REQUIRED IMPORTED_TARGET libcurl)
pkg_check_modules(PugiXml REQUIRED IMPORTED_TARGET pugixml)
pkg_check_modules(Zstd REQUIRED IMPORTED_TARGET libzstd)

kiln_library(kiln_system SOURCES file.cc process.cc user_folder.cc
  USES absl::statusor absl::strings)
kiln_library(kiln_digest SOURCES digest.cc hex.cc
  USES absl::statusor absl::strings HIDES PkgConfig::Nettle)
kiln_library(kiln_keys SOURCES key.cc USES kiln_digest kiln_compile_proto HIDES kiln_presets)
kiln_library(kiln_module_record SOURCES module_record.cc
  USES kiln_module_proto HIDES kiln_digest kiln_protocol kiln_spirv_specialisation)
kiln_library(kiln_pack
  SOURCES pack/index.cc pack/pack.cc pack/pack_file.cc pack/pack_writer.cc pack/shader_rows.cc
    pack/program_alias.cc pack/signing.cc pack/trust.cc
  USES kiln_keys kiln_module_record kiln_signed_proto kiln_system
  HIDES kiln_opencl_options absl::inlined_vector PkgConfig::Hogweed)
kiln_library(kiln_store
  SOURCES store.cc store/database.cc store/draft.cc store/eraser.cc store/opening.cc
    store/rebuild.cc store/rows.cc store/salvage.cc store/shrink.cc store/use_log.cc
    store/watermark.cc
  USES kiln_digest kiln_store_proto absl::flat_hash_map absl::flat_hash_set
  HIDES kiln_system absl::cleanup absl::str_format PkgConfig::RocksDb PkgConfig::Zstd spdlog::spdlog)
kiln_library(kiln_s3 SOURCES s3/bucket.cc s3/credentials.cc s3/transport.cc
  USES absl::function_ref absl::statusor
  HIDES kiln_digest kiln_protocol kiln_system absl::time PkgConfig::Curl PkgConfig::PugiXml)

file(STRINGS ${LLVM_INCLUDE_DIR}/clang/Basic/Version.inc clang_version REGEX "CLANG_VERSION ")
string(REGEX MATCH "[0-9].*" clang_version "${clang_version}")
file(SHA256 ${KILN_OPENCL_BASE_HEADER} base_header)
set(clang "Clang ${clang_version} ${base_header}")

# Runs in every build, so that no new or removed source is missed.
set(identity ${CMAKE_CURRENT_BINARY_DIR}/identity.cc)
add_custom_target(kiln_hash_compiler BYPRODUCTS ${identity} COMMENT "Hashing the compiler's sources"
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${identity}
    "-DLIBRARIES=LLVM ${LLVM_PACKAGE_VERSION} ${clang} SPIRV-Tools ${SpirvTools_VERSION}"
    -DLIBCLC=${KILN_LIBCLC} -P ${CMAKE_CURRENT_SOURCE_DIR}/identity.cmake
  VERBATIM)
kiln_library(kiln_identity SOURCES ${identity} USES kiln_digest)
