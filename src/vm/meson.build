# The top level makes the programs of these, so that they are built beside lazaret, where it looks for them.
vm_sources = files(
  'boot.c', 'console.c', 'die.c', 'initramfs.c', 'main.c', 'network.c', 'options.c', 'qemu.c', 'root.c', 'setgid.c',
  'splice.c', 'start.c',
)
vm_prepare = files('lazaret-prepare-microvm')
