#!/bin/sh
# `deno task test:windows`: builds toolcrib for Windows, and tests it under Wine 10. It needs x64 Linux with mmdebstrap,
# bubblewrap, unzip and micromamba, and no root. The first run puts about 3 GB into .cache/windows.
set -eu
cache=${TOOLCRIB_TEST_WINDOWS:-$PWD/.cache/windows}
wine=/usr/lib/wine/wine64

fetch_wine() {
  rm -rf "$cache/draft"
  mmdebstrap --mode=chrootless --variant=extract --include=wine,wine64,dash,coreutils,libc-bin trixie "$cache/draft"
  # No package's own script has run. That of libwine installs this library, marked as one of Wine's.
  zlib=$cache/draft/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll
  cp "$cache/draft/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
  printf 'Wine builtin DLL\0' | dd of="$zlib" bs=1 seek=64 conv=notrunc status=none
  # With Debian's settings, every process would look for fonts, and complain.
  echo '<fontconfig><cachedir>/tmp/fonts</cachedir></fontconfig>' > "$cache/draft/etc/fonts/fonts.conf"
  mv "$cache/draft" "$cache/root"
}

# Runs a command in Wine's root, with no network but loopback. All that it starts ends with it.
enter() {
  packages=$(deno info --json | sed -n 's/.*"npmCache": "\(.*\)".*/\1/p')
  bwrap --unshare-net --unshare-pid --die-with-parent --clearenv --dev /dev --proc /proc --tmpfs /tmp \
    --ro-bind "$cache/root/usr" /usr --ro-bind "$cache/root/etc" /etc --ro-bind /sys /sys \
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --bind "$cache/prefix" /prefix --ro-bind "$cache/programs" /programs --ro-bind "$PWD" /checkout \
    --ro-bind "$packages" /tmp/deno/npm --chdir /checkout \
    --setenv PATH /usr/bin --setenv HOME /tmp --setenv USER user --setenv LANG C.UTF-8 --setenv NO_COLOR 1 \
    --setenv WINEPREFIX /prefix --setenv WINEDEBUG -all --setenv XDG_RUNTIME_DIR /tmp \
    --setenv TEST_SLOWDOWN 10 \
    --setenv DENO_DIR 'Z:\tmp\deno' --setenv TOOLCRIB_TEST_PROGRAMS 'Z:\programs' "$@"
}

fetch_program() {
  [ -d "$cache/programs/$1/conda-meta" ] ||
    micromamba create --yes --quiet --platform win-64 --prefix "$cache/programs/$1" -c conda-forge "$@"
}

mkdir -p "$cache/programs" "$cache/prefix"
[ -d "$cache/root" ] || fetch_wine
# Git for Windows has this same bash, which is MSYS2's.
fetch_program m2-bash
fetch_program powershell --no-deps
if [ ! -f "$cache/prefix/ready" ]; then
  # Wine would offer to install Mono and Gecko, and wait for an answer.
  enter env WINEDLLOVERRIDES=mscoree,mshtml= sh -c "$wine wineboot --init && /usr/lib/wine/wineserver64 --wait"
  touch "$cache/prefix/ready"
fi

deno install --frozen --quiet
deno task --quiet compile --target windows-x64 --launcher zip --output "$cache/toolcrib.zip"
rm -rf "$cache/programs/toolcrib"
unzip -q "$cache/toolcrib.zip" -d "$cache/programs"
# On a busy machine, the start of Deno under Wine would exceed these time limits, so they are made ten times as long.
limits=$(grep -l 'describeMs: [0-9]' "$cache"/programs/toolcrib/host/*.js)
sed -i -E 's/\b(describe|timeout|serverStart|turn|consoleWait|fetchDependencies)Ms: /&10 * /' "$limits"
sed -i -E 's/"timeoutMs":[0-9]+/&0/g' "$cache/programs/toolcrib/payload.json"
enter $wine /programs/toolcrib/deno.exe test -A --no-check --cached-only "$@" tests/windows/*_windows.ts < /dev/null
