#!/bin/sh
# enter.sh ROOT NODE_FOLDER APP EMULATED_CPU COMMAND...
# Runs in namespaces of its own, so the mounts and the emulator's registration end with it.
set -eu
root=$1 node=$2 app=$3 cpu=$4
shift 4
mkdir -p "$root/opt" "$root/app" "$root/dev" "$root/proc" "$root/tmp"
mount --bind "$node" "$root/opt"
mount --bind "$app" "$root/app"
mount --rbind /dev "$root/dev"
mount -t proc proc "$root/proc"
mount -t tmpfs tmpfs "$root/tmp"
if [ -n "$cpu" ]; then
  mount -t binfmt_misc binfmt_misc "$root/proc/sys/fs/binfmt_misc"
  grep '^:' "/usr/lib/binfmt.d/qemu-$cpu.conf" >"$root/proc/sys/fs/binfmt_misc/register"
fi
# The default way to emulate Arm's pointer authentication is very slow, and this CPU has none.
exec env -i PATH=/usr/sbin:/usr/bin:/bin QEMU_CPU="$([ "$cpu" = aarch64 ] && echo neoverse-n1 || echo max)" \
  chroot "$root" "$@"
