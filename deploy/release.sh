#!/usr/bin/env bash
# Builds the release archives and their checksums into dist/.
#
#     deploy/release.sh [VERSION]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist && mkdir dist

for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}; do
  os=${target%/*}
  arch=${target#*/}
  binary=agentgate
  format=tar.gz
  if [ "$os" = windows ]; then
    binary=agentgate.exe
    format=zip
  fi
  name=agentgate-$version-$os-$arch
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/$binary" ./cmd/agentgate
  git archive --prefix="$name/" --add-file="$work/$binary" -o "dist/$name.$format" HEAD README.md CHANGELOG.md app.yml docs deploy
  echo "dist/$name.$format"
done
(cd dist && shasum -a 256 -- * >SHA256SUMS)
