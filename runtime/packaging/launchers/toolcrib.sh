#!/bin/sh
# toolcrib, as one file: this script, then a gzipped tar file that it unpacks once.
id=@ID@

if [ -n "$TOOLCRIB_HOME" ]; then cache=$TOOLCRIB_HOME/cache
elif [ -z "$HOME" ]; then
  echo "toolcrib: Neither HOME nor TOOLCRIB_HOME is set, so there is no place to unpack to." >&2
  exit 2
elif [ @OS@ = darwin ]; then cache=$HOME/Library/Caches/toolcrib
else cache=${XDG_CACHE_HOME:-$HOME/.cache}/toolcrib
fi
dir=$cache/versions/$id

# Every file has the time of payload.json, so one that is newer or older has been changed.
intact() { [ -f "$dir/$1" ] && [ ! "$dir/$1" -nt "$dir/payload.json" ] && [ ! "$dir/$1" -ot "$dir/payload.json" ]; }
each() {
  action=$1
  for file in @FILES@; do "$action" "$file" || return; done
}
replace() { mkdir -p "$(dirname "$dir/$1")" && mv -f "$work/$id/$1" "$dir/$1"; }
repair() { intact "$1" || replace "$1"; }

# Renames a complete folder into place. If one is already there, replaces only its damaged files.
unpack() (
  PATH=/usr/bin:/bin:$PATH
  umask 077
  mkdir -p "$cache/versions" && work=$(mktemp -d "$cache/versions/.unpack-XXXXXX") || exit
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM
  mkdir "$work/$id" && tail -n +@LINE@ "$1" | gzip -dc | tar -xof - -C "$work/$id" || exit
  # A tar file that was made on Windows marks no file as a program.
  chmod 700 "$work/$id" "$work/$id/deno" && [ -x "$work/$id/deno" ] || exit
  (cd "$work" && "$id/deno" --version) > /dev/null 2>&1 || exit 99
  mv "$work/$id" "$cache/versions/" 2> /dev/null || { replace payload.json && each repair && chmod 700 "$dir/deno"; }
)

{ [ -x "$dir/deno" ] && each intact; } || { unpack "$0" && each intact; }
result=$?
if [ $result = 99 ]; then
  echo "toolcrib: This build is for @TARGET@, and its Deno does not start on this machine ($(PATH=/usr/bin:/bin:$PATH uname -sm))." >&2
  exit 2
elif [ $result != 0 ]; then
  echo "toolcrib: It could not unpack itself into $cache. That must be writable, allow programs to run, and have @MB@ MB free; TOOLCRIB_HOME moves it." >&2
  exit 2
fi
if [ ! -O "$dir" ]; then
  echo "toolcrib: $dir belongs to another user, so it is not run. Remove it, or set TOOLCRIB_HOME." >&2
  exit 2
fi

TOOLCRIB_EXECUTABLE=$0
case $0 in /*) ;; *) TOOLCRIB_EXECUTABLE=$PWD/$0 ;; esac
export TOOLCRIB_EXECUTABLE DENO_NO_PACKAGE_JSON=1 DENO_NO_UPDATE_CHECK=1
exec "$dir/deno" run -A --no-config --no-lock --no-npm "$dir/host/cli.js" "$@"
exit
