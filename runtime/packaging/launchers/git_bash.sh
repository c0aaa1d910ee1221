#!/bin/sh
# Does what toolcrib.cmd does, for Git's bash, which does not look for a .cmd file.
root=$(dirname "$0")/..
unset TOOLCRIB_EXECUTABLE
export DENO_NO_PACKAGE_JSON=1 DENO_NO_UPDATE_CHECK=1
exec "$root/deno.exe" run -A --no-config --no-lock --no-npm "$root/host/cli.js" "$@"
