#!/usr/bin/env bash
# dpkg-shlibdeps, less the driver hosts for another CPU. Those take their libraries from a Mesa tree.
set -euo pipefail

arguments=()
for argument; do
  if [[ $argument != */lib/kiln/aarch64/* || $(uname -m) == aarch64 ]]; then arguments+=("$argument"); fi
done
exec dpkg-shlibdeps "${arguments[@]}"
