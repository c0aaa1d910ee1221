#!/bin/sh
# `deno task test:arm`: builds toolcrib for Arm Linux, and tests it under qemu. It needs x64 Debian with Linux 6.7 or
# later, and no root: nothing is installed, and the system is changed only within a namespace.
set -eu
arm=${TOOLCRIB_TEST_ARM:-$PWD/.cache/arm}

if [ "${1:-}" != --in-namespace ]; then
  if [ ! -d "$arm/root" ]; then
    rm -rf "$arm/packages" && mkdir -p "$arm/packages"
    # The static qemu is in qemu-user from Debian 13 on.
    qemu=qemu-user-static program=qemu-aarch64-static
    if apt-cache depends $qemu | grep -q "Depends: qemu-user"; then qemu=qemu-user program=qemu-aarch64; fi
    (cd "$arm/packages" && apt-get download $qemu libc6-arm64-cross libgcc-s1-arm64-cross linux-libc-dev-arm64-cross)
    for package in "$arm"/packages/*.deb; do dpkg-deb --extract "$package" "$arm/packages/root"; done
    lib=$arm/packages/root/usr/aarch64-linux-gnu/lib
    mv "$arm/packages/root/usr/bin/$program" "$lib/qemu-arm64"
    # qemu's default processor signs its pointers, which makes Deno start in twice the time.
    printf '#!/usr/bin/sh\nexec /usr/lib/qemu-arm64 -cpu cortex-a72 "$@"\n' > "$lib/run-arm64"
    chmod +x "$lib/run-arm64"
    rm -r "$arm/packages/root/usr/bin"
    mv "$arm/packages/root" "$arm/root" && rm -r "$arm/packages"
  fi
  deno task --quiet compile --target linux-arm64 --launcher sh --output "$arm/toolcrib"
  exec unshare --map-root-user --mount sh "$0" --in-namespace "$(id -u)" "$(id -g)" "$@"
fi
user=$2 group=$3
shift 3

# toolcrib starts Deno again for each tool, behind a wall. So the kernel must hand every Arm program to qemu, and the
# libraries must be where an Arm machine has them.
mount -t overlay overlay -o "lowerdir=$arm/root/usr/aarch64-linux-gnu/lib:/usr/lib" /usr/lib
mount -t binfmt_misc binfmt_misc /proc/sys/fs/binfmt_misc
# These two bytes of an ELF header name the processor.
printf '%s' ':arm64:M:18:\xb7\x00::/usr/lib/run-arm64:' > /proc/sys/fs/binfmt_misc/register

export TOOLCRIB_TEST_ARM="$arm" TEST_SLOWDOWN=50
exec unshare --map-user="$user" --map-group="$group" deno test -A --no-check "$@" tests/arm/contract.ts
