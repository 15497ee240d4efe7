#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests, less the slow ones over the corpus.
# Usage: scripts/test.sh [CTEST_OPTION...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scripts/build.sh --tests
scripts/test-servers.sh
ctest --preset release --parallel "$(nproc)" --no-tests=error --label-exclude corpus "$@"
