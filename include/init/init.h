/* lazaret-init is process 1 of a sandbox, and the only way to act in it. It serves protocol/messages.h on its stdin,
 * and exits when that closes, which ends the sandbox.
 *
 * It is out of the workload's reach. Its uid is not mapped in the sandbox's user namespace, so no process there can
 * have it, not even a root. It is outside the workload's cgroup too. It keeps CAP_SETUID and CAP_KILL, and opens no
 * file that the workload can write: each request is a child, which first becomes the workload's user and enters its
 * limits.
 *
 * A *group* is one command's tree of processes, as a cgroup. On the host's kernel the supervisor makes, reads and kills
 * these, and a FORK comes with the fds through which its child enters one. In a guest process 1 does all that itself.
 */
#pragma once

#define LZ_INIT "/dev/init"

/* Where a pool's program reads the arguments of the command that it stands for. */
enum { LZ_ARGUMENTS_FD = 3 };

/* With this flag and the command that starts gVisor, it only runs that, and ends when that does. The engine reads the
 * file LZ_INIT_MEMINFO as /proc/meminfo. LZ_INIT_WHOLE_PROC must be a directory. */
#define LZ_INIT_ENGINE "--engine"
#define LZ_INIT_MEMINFO "/bundle/meminfo"
#define LZ_INIT_WHOLE_PROC "/bundle/proc"
int lz_init_run_engine(char **command);
