#!/usr/bin/env bash
# Builds kiln-device and kiln-server for this release of Debian, into build/packages.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh "$@"
cpack --config build/CPackConfig.cmake
