pkg_check_modules(RocksDb REQUIRED IMPORTED_TARGET rocksdb)

kiln_test(cache_test SERVICE SOURCES identity_test.cc key_test.cc pack_test.cc store_test.cc
  USES kiln_keys kiln_pack kiln_store kiln_test_support PkgConfig::RocksDb)
target_compile_definitions(cache_test PRIVATE KILN_CMAKE="${CMAKE_COMMAND}")
