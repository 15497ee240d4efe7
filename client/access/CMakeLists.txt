find_package(OpenSSL REQUIRED)

target_sources(kiln_client PRIVATE credentials.cc front_ends.cc)

target_sources(kiln PRIVATE authority.cc declare.cc secure.cc tokens.cc)
target_link_libraries(kiln PRIVATE kiln_access_proto OpenSSL::Crypto)
