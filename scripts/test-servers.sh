#!/usr/bin/env bash
# Puts the servers and tools that tests start into build/tools/bin, where the test presets look.
# Tests skip when one is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$PWD/build/tools
mkdir -p "$tools/bin"

# Unpacked, as to install these would also start them, open to the network.
from_debian() {
  local package=$1 program
  [[ ! -e $tools/bin/$2 ]] || return 0
  (cd "$tools" && apt-get -q download "$package" && dpkg-deb --extract "$package"_*.deb debian &&
    rm "$package"_*.deb)
  for program in "${@:2}"; do
    find "$tools/debian/usr" -type f -executable -name "$program" -exec ln -sft "$tools/bin" {} +
  done
}

# Debian has neither of these.
from_conda_forge() {
  [[ ! -e $tools/bin/$2 ]] || return 0
  if command -v micromamba >/dev/null &&
    micromamba create --quiet --yes --prefix "$tools/$1" --override-channels --channel conda-forge "$1"; then
    ln -sft "$tools/bin" "$tools/$1/bin/$2"
  else
    echo "test-servers.sh: micromamba is missing or failed, so the tests that need $2 will skip" >&2
  fi
}

from_debian nats-server nats-server
from_debian prometheus prometheus promtool
# Debian 13 has promtool apart.
[[ -e $tools/bin/promtool ]] || from_debian promtool promtool
from_conda_forge seaweedfs weed
from_conda_forge kubernetes-helm helm
