#!/usr/bin/env bats
# lazaret-prepare-microvm, on small packages that are laid out as Debian's are.
# shellcheck disable=SC2016 # The stand-ins expand these.

load helpers

PREPARE=$BATS_TEST_DIRNAME/../../src/vm/lazaret-prepare-microvm

# Usage: add_kernel PATH. A bzImage with one sector of setup, whose payload is an ELF file that names PATH.
add_kernel() {
    mkdir -p "${1%/*}"
    python3 - "$1" <<'PYTHON'
import lzma, struct, sys
payload = lzma.compress(b"\x7fELF " + sys.argv[1].encode()) + bytes(4)
head = bytearray(1024)
head[0x1f1] = 1
head[0x202:0x206] = b"HdrS"
struct.pack_into("<II", head, 0x248, 0, len(payload))
open(sys.argv[1], "wb").write(head + payload)
PYTHON
}

# Usage: add_modules DIRECTORY
add_modules() {
    local module
    mkdir -p "$1/kernel"
    for module in virtio_mmio: 9pnet: netfs: 9pnet_virtio:9pnet 9p:9pnet,netfs virtio_net:; do
        printf '\177ELF\0depends=%s\0' "${module#*:}" | xz >"$1/kernel/${module%:*}.ko.xz"
    done
}

# Usage: add_builtin DIRECTORY
add_builtin() {
    mkdir -p "$1"
    echo kernel/drivers/char/virtio_console.ko >"$1/modules.builtin"
}

# Usage: pack NAME... Makes NAME.deb of each directory.
pack() {
    local name
    for name; do
        mkdir -p "$name/DEBIAN"
        printf '%s\n' "Package: $name" 'Version: 1' 'Architecture: amd64' 'Maintainer: A <a@a.test>' 'Description: A' \
            >"$name/DEBIAN/control"
        dpkg-deb --build "$name" "$name.deb" >/dev/null
    done
}

# Usage: make_whole VERSION. As up to Debian 13.
make_whole() {
    add_kernel "linux-image-$1/boot/vmlinuz-$1"
    add_modules "linux-image-$1/lib/modules/$1"
    add_builtin "linux-image-$1/lib/modules/$1"
    pack "linux-image-$1"
}

# Usage: make_split VERSION. As from Debian 14 on.
make_split() {
    add_kernel "linux-binary-$1/usr/lib/modules/$1/vmlinuz"
    add_modules "linux-modules-$1/usr/lib/modules/$1"
    add_builtin "linux-base-$1/usr/lib/modules/$1"
    pack linux-{image,base,binary,modules}-"$1"
}

# Usage: stand_in_for_apt VERSION [DEPENDENCY]... It serves the packages in $SCRATCH.
stand_in_for_apt() {
    mkdir bin
    printf '%s\n' linux-image-amd64 '  Depends: linux-base-amd64' "  Depends: linux-image-$1" >linux-image-amd64.depends
    { echo "linux-image-$1" && printf '  Depends: %s\n' linux-base kmod "${@:2}"; } >"linux-image-$1.depends"
    printf '%s\n' '#!/bin/sh' 'cat "$SCRATCH/$2.depends"' | install /dev/stdin bin/apt-cache
    printf '%s\n' '#!/bin/sh -e' 'shift 2' 'for name; do cp "$SCRATCH/$name.deb" .; done' | install /dev/stdin bin/apt-get
    export SCRATCH PATH=$SCRATCH/bin:$PATH
}

# Usage: is_prepared VERSION
is_prepared() {
    [[ $(<data/microvm/version) == "$1" && $(<data/microvm/vmlinux) == ?ELF*"$1"* ]] || return
    [[ $(cd data/microvm && echo modules/* network/*) == \
        'modules/10-virtio_mmio.ko modules/11-9pnet.ko modules/12-9pnet_virtio.ko modules/13-netfs.ko modules/14-9p.ko network/15-virtio_net.ko' ]]
}

@test "a kernel in one package is downloaded and prepared" {
    make_whole 6.1.0-1-amd64
    stand_in_for_apt 6.1.0-1-amd64
    "$PREPARE" --data data
    is_prepared 6.1.0-1-amd64
}

@test "a kernel in several packages is downloaded and prepared" {
    make_split 7.2.1+deb14-amd64
    stand_in_for_apt 7.2.1+deb14-amd64 linux-{base,binary,modules}-7.2.1+deb14-amd64
    "$PREPARE" --data data
    is_prepared 7.2.1+deb14-amd64
}

@test "packages may be named, and a set that is not whole says what it lacks and keeps the kernel before" {
    make_whole 6.1-amd64
    make_split 7.2-amd64
    make_split 7.3-amd64
    "$PREPARE" --data data linux-image-6.1-amd64.deb
    run -1 "$PREPARE" --data data linux-image-7.2-amd64.deb
    [[ $output == *"hold no kernel"*linux-binary-* ]]
    run -1 "$PREPARE" --data data linux-{base,binary}-7.2-amd64.deb linux-modules-7.3-amd64.deb
    [[ $output == *"add linux-modules-7.2-amd64" ]]
    run -1 "$PREPARE" --data data linux-{binary,modules}-7.2-amd64.deb
    [[ $output == *"add linux-base-7.2-amd64" ]]
    run -1 "$PREPARE" --data data linux-*.deb
    [[ $output == *"more than one kernel" ]]
    is_prepared 6.1-amd64
    "$PREPARE" --data data linux-*-7.2-amd64.deb
    is_prepared 7.2-amd64
    [[ $(find data -mindepth 1 -maxdepth 1 | wc -l) == 2 ]]
}
