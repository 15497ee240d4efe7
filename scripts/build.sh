#!/usr/bin/env bash
# Installs what is missing, and builds optimised programs into build/bin.
# Usage: scripts/build.sh [--tests]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/setup.sh "$@"

tests=OFF
[[ "$*" != --tests ]] || tests=ON
cmake --preset release --log-level=WARNING -DKILN_BUILD_TESTS="$tests"
# Ninja's default of two more jobs than cores only costs memory.
cmake --build --preset release --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
