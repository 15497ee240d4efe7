#!/usr/bin/env bash
# Checks the format of the tracked sources and lints them. It uses the compile commands, generated
# headers and plugin that `scripts/build.sh --tests` leaves.
# Usage: scripts/lint.sh [PATH...], from the repository's root; all files by default.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

plugin=build/tests/lint/libown_code_only.so
if [[ ! -f $plugin ]]; then
  echo "lint.sh: run 'scripts/build.sh --tests' first" >&2
  exit 1
fi

paths=("$@")
tidy=(clang-tidy-22 -p build --quiet --load "$plugin")
# check PATTERN COMMAND...: runs the command on the tracked files that match, on all cores.
check() {
  git ls-files -z -- "${paths[@]}" | sed -z -E -n "\\#$1#p" | xargs -0 -r -P "$(nproc)" "${@:2}"
}

status=0
check '\.sh$|(^\.ci/run|/kiln-mesa-tree|/postinst|/prerm)$' shellcheck --external-sources || status=1
check '\.(h|cc)$' clang-format-22 --dry-run --Werror || status=1
check '\.cc$' -n 1 "${tidy[@]}" || status=1
# The plugin leaves out what is precompiled, so those headers are linted here, once each.
if ((${#paths[@]} == 0)); then
  find build -name cmake_pch.hxx.cxx -print0 | xargs -0 -r -P "$(nproc)" -n 1 "${tidy[@]}" || status=1
fi
exit "$status"
