# The top level makes the programs of these, so that they are built beside lazaret, where it looks for them.
vm_sources = files(
  'boot.c', 'confine.c', 'die.c', 'initramfs.c', 'link.c', 'main.c', 'network.c', 'options.c', 'qemu.c', 'relay.c',
  'root.c', 'serve.c', 'setgid.c',
)
vm_prepare = files('lazaret-prepare-microvm')
