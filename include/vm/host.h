/* lazaret-vm on the host, where it is process 1 of the sandbox that confines QEMU. */
#pragma once

#include "vm/options.h"

/* Returns a memory file with the guest's first file system. */
int lz_vm_initramfs_build(const LzVmOptions *options);

/* QEMU dies with us. What it and the guest's console say goes to console_fd. Both fds are sockets. */
void lz_vm_qemu_start(const LzVmOptions *options, int port_fd, int console_fd);

/* Waits until QEMU has ended, and returns the first words on the console as one line. NULL if the supervisor has left.
 */
const char *lz_vm_console_follow(int console_fd, int supervisor_fd);
