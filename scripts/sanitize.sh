#!/usr/bin/env bash
# Builds the service and its tests with sanitizers, and runs those tests. It fails on a report from
# any process that they start. `asan` also checks for leaks and undefined behaviour.
# Usage: scripts/sanitize.sh asan|tsan [CTEST_OPTION...]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

preset=${1-}
if [[ $preset != asan && $preset != tsan ]]; then
  echo "Usage: scripts/sanitize.sh asan|tsan [CTEST_OPTION...]" >&2
  exit 2
fi

build() {
  cmake --preset "$1" --log-level=WARNING
  cmake --build --preset "$1" --target "$2" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

scripts/setup.sh --tests
scripts/test-servers.sh
# Only one of a worker's threads does anything, so both builds use this one.
build asan kiln-worker
build "$preset" service_tests

# Some tests run programs as another user.
reports=$(mktemp -d)
trap 'rm -r "$reports"' EXIT
chmod 1777 "$reports"
options=log_path=$reports/report:log_exe_name=1
export ASAN_OPTIONS=$options TSAN_OPTIONS=$options UBSAN_OPTIONS=$options:print_stacktrace=1
install -m 644 tests/sanitizers/leaks.txt "$reports/known-leaks"
export LSAN_OPTIONS=suppressions=$reports/known-leaks:print_suppressions=0

# The tsan preset adds options: see tests/sanitizers/own_accesses.cc. It also lets a forked child
# start threads, as Vulkan drivers do when `kiln` examines them.
status=0
ctest --preset "$preset" --parallel "$(nproc)" --no-tests=error --label-regex service "${@:2}" ||
  status=1
# Each worker makes its file before it enters the sandbox, so most are empty.
if find "$reports" -name 'report*' -size +0 -exec tail -v -n +1 {} + | grep '' >&2; then
  echo "sanitize.sh: the sanitizers made the reports above" >&2
  status=1
fi
exit "$status"
