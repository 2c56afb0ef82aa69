#!/usr/bin/env bash
# Builds belay from the action's own checkout, and puts it on the PATH of later steps.
source "$(dirname "$0")/common.sh"

mkdir -p "$work/bin"
GOTOOLCHAIN=auto go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$work/bin/belay" ./cmd/belay
echo "$work/bin" >>"$GITHUB_PATH"
