#!/bin/bash
# kiln-mesa-tree against a signed archive of three tiny packages. Usage: tree_test.sh PROGRAM
set -euo pipefail
program=$1
hash gpg gpgconf apt-get dpkg-deb || exit 77

work=$(mktemp -d)
export GNUPGHOME=$work/keys
trap 'gpgconf --kill all; rm -rf "$work"' EXIT
cd "$work"
mkdir -m 700 keys
index=archive/dists/next/main/binary-arm64/Packages
mkdir -p "${index%/*}"

add_package() { # NAME VERSION DEPENDS
  mkdir -p package/{DEBIAN,usr/lib}
  echo "$2" >"package/usr/lib/$1"
  printf '%s\n' "Package: $1" "Version: $2" "Architecture: arm64" "Maintainer: None" \
    ${3:+"Depends: $3"} "Description: none" | tee package/DEBIAN/control >>$index
  local file=$1-${2/:/-}.deb
  dpkg-deb --build --root-owner-group package "archive/$file" >/dev/null
  printf '%s\n' "Filename: $file" "Size: $(wc -c <"archive/$file")" \
    "SHA256: $(sha256sum <"archive/$file" | cut -c-64)" "" >>$index
  rm -r package
}
add_package libllvm 19 ""
add_package mesa-vulkan-drivers 1:25 libllvm
add_package mesa-vulkan-drivers 1:26 libllvm

for name in signer stranger; do
  gpg --quiet --batch --passphrase '' --quick-generate-key $name ed25519 2>/dev/null
  gpg --export $name >$name.gpg
done
printf '%s\n' "Suite: next" "Date: $(date -Ru)" "Architectures: arm64" "Components: main" "SHA256:" \
  " $(sha256sum <$index | cut -c-64) $(wc -c <$index) ${index#*next/}" |
  gpg --quiet --local-user signer --clearsign >archive/dists/next/InRelease

make_tree() { "$program" --mirror "file:$work/archive" --keyring signer.gpg --suite next --arch arm64 "$@" "the shelf"; }
refuses() { # WORDS OPTION...
  local message
  if message=$(make_tree "${@:2}" 2>&1); then return 1; fi
  [[ $message == *"$1"* ]]
}

set -x
newest=$(make_tree)
[[ $(cat "$newest"/usr/lib/*) == $'19\n1:26' && $newest != *:* ]]
[[ $(make_tree) == "$newest" ]]
[[ $(cat "$(make_tree --version 1:25)/usr/lib/mesa-vulkan-drivers") == 1:25 ]]
refuses "cannot get mesa-vulkan-drivers 1:24" --version 1:24
refuses "cannot read next" --keyring stranger.gpg
refuses "not 'mips'" --arch mips
[[ $(find "the shelf" -mindepth 1 -maxdepth 1 | wc -l) == 2 ]]
