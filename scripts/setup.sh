#!/usr/bin/env bash
# Installs the Debian packages that Kiln needs and this machine lacks.
# Usage: scripts/setup.sh [--tests]
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

fail() {
  echo "setup.sh: $1" >&2
  exit 1
}

case "$*" in
  "") lists=(packages.txt) ;;
  --tests) lists=(packages.txt test-packages.txt) ;;
  *) fail "usage: scripts/setup.sh [--tests]" ;;
esac

command -v apt-get >/dev/null ||
  fail "this needs Debian 12 or 13. Elsewhere, install the like of scripts/packages.txt and run 'cmake --preset release'."

release=$(sed -n s/^VERSION_CODENAME=//p /etc/os-release)

# Each release has one libclc package that holds the SPIR-V form.
libclc="libclc-19"
if [[ $release == bookworm ]]; then libclc="libclc-15"; fi

# Debian 13 lacks Intel's tools, so the tests that use them skip there.
if [[ $* == --tests && $(dpkg --print-architecture) == amd64 && $release == bookworm ]]; then
  lists+=(intel-packages.txt)
fi

missing=()
while read -r package; do
  if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null | grep -x installed >/dev/null; then
    missing+=("$package")
  fi
done < <(grep -hEv '^(#|$)' "${lists[@]}" - <<<"$libclc" | sort -u)
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
  as_root=(sudo)
fi

apt_get() {
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -q -o DPkg::Lock::Timeout=300 -o Acquire::Retries=3 "$@"
}

# A broken third-party source fails the update, though Debian's own lists arrive.
update_lists() { apt_get update || echo "setup.sh: some package lists could not be updated" >&2; }

echo "Installing ${missing[*]}"
update_lists
# Debian ships LLVM 22 as a security update. Its installer enables those; debootstrap does not.
if ! apt-cache show clang-22 &>/dev/null && ! grep -qrs "^[^#]*$release-security" /etc/apt/sources.list*; then
  sources=/etc/apt/sources.list.d/debian-security.list
  echo "Adding Debian's security updates to $sources"
  echo "deb http://deb.debian.org/debian-security $release-security main" |
    "${as_root[@]}" tee --append "$sources"
  update_lists
fi
apt_get install --yes --no-install-recommends "${missing[@]}"
