#include "cgroup/settings.h"

#include <inttypes.h>

static void add_number(LzSettings *settings, const char *field, const char *file, int64_t value) {
    if (value != 0)
        lz_settings_add(settings, field, file, "%" PRId64, value)->needless = value == -1;
}

static void add_unsigned(LzSettings *settings, const char *field, const char *file, uint64_t value) {
    if (value != 0)
        lz_settings_add(settings, field, file, "%" PRIu64, value);
}

static void add_memory(const LzMemory *memory, LzSettings *settings) {
    /* Memory cannot be unlimited while memory plus swap is limited. */
    int64_t swap = memory->limit == -1 && memory->swap == 0 ? -1 : memory->swap;
    add_number(settings, "memory.limit", "memory.limit_in_bytes", memory->limit);
    add_number(settings, "memory.swap", "memory.memsw.limit_in_bytes", swap);
    add_number(settings, "memory.reservation", "memory.soft_limit_in_bytes", memory->reservation);
    add_number(settings, "memory.disableOOMKiller", "memory.oom_control", memory->disable_oom_killer);
    if (memory->swappiness && *memory->swappiness != UINT64_MAX) /* Docker's -1, for "leave it". */
        lz_settings_add(settings, "memory.swappiness", "memory.swappiness", "%" PRIu64, *memory->swappiness);
}

static void add_cpu(const LzCpu *cpu, LzSettings *settings) {
    add_unsigned(settings, "cpu.shares", "cpu.shares", cpu->shares);
    add_unsigned(settings, "cpu.period", "cpu.cfs_period_us", cpu->period);
    add_number(settings, "cpu.quota", "cpu.cfs_quota_us", cpu->quota);
    if (cpu->burst)
        lz_settings_add(settings, "cpu.burst", "cpu.cfs_burst_us", "%" PRIu64, *cpu->burst)->needless =
            *cpu->burst == 0;
    add_unsigned(settings, "cpu.realtimePeriod", "cpu.rt_period_us", cpu->realtime_period);
    add_number(settings, "cpu.realtimeRuntime", "cpu.rt_runtime_us", cpu->realtime_runtime);
}

static void or_bfq(LzSetting *setting, const char *file) {
    setting->other_file = file;
    setting->other_value = setting->value;
}

static void add_block_io(const LzBlockIo *io, LzSettings *settings) {
    static const LzPair throttles[LZ_THROTTLES] = {
        [LZ_READ_BPS] = {"blockIO.throttleReadBpsDevice", "blkio.throttle.read_bps_device"},
        [LZ_WRITE_BPS] = {"blockIO.throttleWriteBpsDevice", "blkio.throttle.write_bps_device"},
        [LZ_READ_IOPS] = {"blockIO.throttleReadIOPSDevice", "blkio.throttle.read_iops_device"},
        [LZ_WRITE_IOPS] = {"blockIO.throttleWriteIOPSDevice", "blkio.throttle.write_iops_device"},
    };
    if (io->weight)
        or_bfq(lz_settings_add(settings, "blockIO.weight", "blkio.weight", "%u", io->weight), "blkio.bfq.weight");
    add_unsigned(settings, "blockIO.leafWeight", "blkio.leaf_weight", io->leaf_weight);
    LZ_EACH (disk, io->weights) {
        if (disk->weight)
            or_bfq(lz_settings_add(settings, "blockIO.weightDevice", "blkio.weight_device", "%u:%u %u", disk->major,
                                   disk->minor, disk->weight),
                   "blkio.bfq.weight_device");
        if (disk->leaf_weight)
            lz_settings_add(settings, "blockIO.weightDevice", "blkio.leaf_weight_device", "%u:%u %u", disk->major,
                            disk->minor, disk->leaf_weight);
    }
    for (size_t i = 0; i < LZ_THROTTLES; i++)
        LZ_EACH (disk, io->throttles[i])
            lz_settings_add(settings, throttles[i].key, throttles[i].value, "%u:%u %" PRIu64, disk->major, disk->minor,
                            disk->rate);
}

bool lz_settings_for_v1(const LzResources *resources, LzSettings *settings, GError **error) {
    if (resources->unified.count)
        return lz_fail(error, 0,
                       "linux.resources.unified: invalid configuration for cgroup v1, which this machine uses");
    add_memory(&resources->memory, settings);
    add_cpu(&resources->cpu, settings);
    lz_settings_for_both(resources, settings);
    add_block_io(&resources->block_io, settings);
    LZ_EACH (pages, resources->hugepages)
        lz_settings_add(settings, "hugepageLimits",
                        lz_arena_printf(settings->arena, "hugetlb.%s.limit_in_bytes", pages->page_size), "%" PRIu64,
                        pages->limit);
    add_unsigned(settings, "network.classID", "net_cls.classid", resources->network.class_id);
    LZ_EACH (interface, resources->network.priorities)
        lz_settings_add(settings, "network.priorities", "net_prio.ifpriomap", "%s %u", interface->name,
                        interface->priority);
    return true;
}
