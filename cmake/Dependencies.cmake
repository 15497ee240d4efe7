# Libraries that several folders use. scripts/setup.sh installs them.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(SpirvTools REQUIRED IMPORTED_TARGET SPIRV-Tools)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
