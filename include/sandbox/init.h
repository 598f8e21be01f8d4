/* Between the owner and a process that was started ahead of its command. */
#pragma once

#define LZ_INIT "/dev/init"

/* It reads words from this fd to the end, each with a NUL after it. For lazaret-init they are variables, an empty word
 * and the command, and it writes an errno back if that cannot be run. */
enum { LZ_WORDS_FD = 3, LZ_MAX_WORDS = 128 << 10 };
