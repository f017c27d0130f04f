#!/bin/sh
# The pre-commit hook. pre-commit keeps one clone of this repository for each revision, and the first run builds
# agentgate there. Without Go, it uses the agentgate on the PATH.
set -eu
clone=$(cd "$(dirname "$0")/.." && pwd)
program=$clone/dist/pre-commit/agentgate

if [ ! -x "$program" ] && command -v go >/dev/null; then
  GOWORK=off go -C "$clone" build -buildvcs=false -o "$clone/dist/pre-commit/" ./cmd/agentgate
fi
if [ -x "$program" ]; then
  exec "$program" check "$@"
fi
if command -v agentgate >/dev/null; then
  exec agentgate check "$@"
fi
echo "agentgate: this hook needs Go, or agentgate on the PATH" >&2
exit 2
