#!/usr/bin/env bash
# Puts the agentgate that belongs to this checkout into a directory. The Action runs it.
#
#     deploy/install.sh DIRECTORY RELEASES_URL
#
# The commit of a release holds the checksums of its archives, in deploy/SHA256SUMS. So whoever pins the Action to a
# commit also pins the program. Any other commit is built from source.
set -euo pipefail
mkdir -p "$1"
directory=$(cd "$1" && pwd)
releases=$2
cd "$(dirname "$0")/.."

fail() {
  echo "agentgate: $*" >&2
  exit 2
}

case $(uname -s) in
  Linux) os=linux ;;
  Darwin) os=darwin ;;
  *) os=windows ;;
esac
case $(uname -m) in
  x86_64 | amd64) arch=amd64 ;;
  aarch64 | arm64) arch=arm64 ;;
  *) arch=$(uname -m) ;;
esac
binary=agentgate
if [ "$os" = windows ]; then binary=agentgate.exe; fi

compute_sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# extract_archive verifies the checksum of an archive, and extracts the program.
extract_archive() {
  local archive=$1 expected=$2 actual
  actual=$(compute_sha256 <"$directory/$archive")
  [ "$actual" = "$expected" ] || fail "the checksum of $archive is $actual, but this release expects $expected"
  if [ "$os" = windows ]; then
    unzip -qoj "$directory/$archive" "${archive%.zip}/$binary" -d "$directory"
  else
    tar -xzf "$directory/$archive" -C "$directory" --strip-components 1 "${archive%.tar.gz}/$binary"
  fi
  rm "$directory/$archive"
}

# fetch_archive copies an archive from this commit, where a private repository's release puts it, or downloads it.
fetch_archive() {
  local archive=$1 version=$2
  if [ -f "deploy/archives/$archive" ]; then
    cp "deploy/archives/$archive" "$directory/"
  else
    curl --fail --silent --show-error --location --retry 3 --output "$directory/$archive" "$releases/$version/$archive"
  fi
}

if [ -f deploy/SHA256SUMS ] && line=$(tr -d '\r' <deploy/SHA256SUMS | grep -F -e "-$os-$arch."); then
  read -r checksum archive <<<"$line"
  version=${archive#agentgate-}
  version=${version%-"$os-$arch".*}
  if fetch_archive "$archive" "$version"; then
    extract_archive "$archive" "$checksum"
    echo "Installed agentgate $version."
    exit
  fi
  echo "Cannot download $archive."
fi

command -v go >/dev/null || fail "there is no release to install, and no Go to build with; run actions/setup-go first"
echo "Building agentgate from source."
# With GOTOOLCHAIN=auto, an older Go fetches the one that go.mod names.
GOTOOLCHAIN=auto go build -buildvcs=false -o "$directory/$binary" ./cmd/agentgate
