/* lazaret-init is process 1 of a sandbox. It reaps orphans, and exits, which ends the sandbox, when the owner's end of
 * the socket on its stdin closes. It writes one byte there once it is ready. Under gVisor there are two: this one
 * inside the engine, and one outside, which only starts the engine.
 *
 * For the manager it also starts the commands, as a fork of a process that is confined already costs far less than to
 * confine another. When one has ended it kills every other process, and then writes the command's wait status. */
#pragma once

#define LZ_INIT "/dev/init"

/* What the owner writes is one byte. One below these comes with an fd that the next command is to have at that number.
 */
enum {
    /* With a socket, from which the new process reads to the end: variables, an empty word, and the command, each with
     * a NUL after it. If that cannot be run, it writes the errno back. */
    LZ_INIT_START = 4,
    LZ_INIT_KILL,
};

/* Or-ed into a status, for a limit that is kept inside an engine. Inside gVisor its first argument is such a limit on
 * processes, and lazaret-init looks now and then whether it has been reached. The second is how many CPUs to show. */
enum { LZ_INIT_HIT_MEMORY = 1 << 16, LZ_INIT_HIT_PIDS = 1 << 17 };

/* The first is where a pool's program reads the arguments of the command that it stands for. */
enum { LZ_WORDS_FD = 3, LZ_MAX_WORDS = 512 << 10 };

/* init/engine.c. With this flag and the command that starts gVisor, it only runs that, and ends when that does. The
 * engine reads the file LZ_INIT_MEMINFO as /proc/meminfo. LZ_INIT_WHOLE_PROC must be a directory. */
#define LZ_INIT_ENGINE "--engine"
#define LZ_INIT_MEMINFO "/bundle/meminfo"
#define LZ_INIT_WHOLE_PROC "/bundle/proc"
int lz_init_run_engine(char **command);
