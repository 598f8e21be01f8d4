#include "linux/placement.h"

#include <sched.h>

static cpu_set_t our_cpus(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

static void confine(pid_t pid, cpu_set_t cpus) {
    sched_setaffinity(pid, sizeof cpus, &cpus);
}

static cpu_set_t without(cpu_set_t cpus, int cpu) {
    CPU_CLR((size_t) cpu, &cpus);
    return cpus;
}

void lz_placement_keep_here(pid_t pid) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t) sched_getcpu(), &here);
    confine(pid, here);
}

void lz_placement_keep_away(pid_t pid) {
    confine(pid, without(our_cpus(), sched_getcpu()));
}

void lz_placement_release(pid_t pid) {
    confine(pid, our_cpus());
}

void lz_placement_spread(pid_t forked, int parents_cpu) {
    cpu_set_t all = our_cpus();
    confine(forked, without(all, parents_cpu));
    confine(forked, all);
}
