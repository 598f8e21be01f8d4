/* Hints on where a process runs, for the few milliseconds of a start. Some kernels pack an idle machine's processes
 * onto one CPU, even two that have work to do at once. A hint that cannot be followed is ignored. */
#pragma once

#include <sys/types.h>

/* Each lasts until the third, which lets it run wherever we may. */
void lz_placement_keep_here(pid_t pid);
void lz_placement_keep_away(pid_t pid);
void lz_placement_release(pid_t pid);

/* Moves a new child off its parent's CPU, and leaves it free to move on. Both call it, with what fork() has returned,
 * as either may run first. */
void lz_placement_spread(pid_t forked, int parents_cpu);
