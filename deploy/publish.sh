#!/usr/bin/env bash
# Tags a release and publishes the archives in dist/. The Release workflow runs it.
#
#     deploy/publish.sh VERSION VISIBILITY
#
# The tag's commit is on no branch. Only it contains the checksums, so only it makes the Action install these archives.
set -euo pipefail
cd "$(dirname "$0")/.."
version=$1
visibility=$2

cp dist/SHA256SUMS deploy/SHA256SUMS
git add deploy/SHA256SUMS
# A workflow's token cannot download the release of another repository that is not public, but the runner can fetch
# the Action's commit.
if [ "$visibility" != public ]; then
  mkdir -p deploy/archives
  cp dist/*-linux-* deploy/archives/
  git add deploy/archives
fi
git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
  commit --message "Release $version"
git tag "$version"
git push origin "refs/tags/$version"

options=(--verify-tag --generate-notes)
if [[ $version == *-* ]]; then options+=(--prerelease); fi
gh release create "$version" dist/* "${options[@]}"
