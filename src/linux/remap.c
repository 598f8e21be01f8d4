#include "linux/remap.h"
#include "linux/proc_stat.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef ElfW(Phdr) Segment;

static char *page_of(char *address) {
    return address - (uintptr_t) address % (uintptr_t) getpagesize();
}

/* The same bytes come back at the same place, so even the code that is running can be replaced. */
static bool map_anew(char *start, const Segment *segment, int fd) {
    size_t before = (size_t) (start - page_of(start));
    int protection = PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    return mmap(start - before, before + segment->p_filesz, protection, MAP_PRIVATE | MAP_FIXED, fd,
                (off_t) (segment->p_offset - before))
        != MAP_FAILED;
}

/* Variables have changed since the start, so they move into memory that has no file. The loop stands for memcpy(),
 * which a sanitizer would not let past the end of a variable. */
__attribute__((no_sanitize("address"))) static bool replace_with_copy(char *start, const Segment *segment) {
    char *first = page_of(start);
    size_t size = (size_t) (page_of(start + segment->p_filesz - 1) - first) + (size_t) getpagesize();
    long *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    for (size_t i = 0; i < size / sizeof *copy; i++)
        copy[i] = ((volatile long *) first)[i];
    return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, first) != MAP_FAILED;
}

static bool protect_relocations(char *start, const Segment *segment) {
    return mprotect(page_of(start), (size_t) (page_of(start + segment->p_memsz) - page_of(start)), PROT_READ) == 0;
}

static bool remap_segment(char *start, const Segment *segment, int fd) {
    if (segment->p_type == PT_GNU_RELRO) /* It is listed after the segment that it is a part of. */
        return protect_relocations(start, segment);
    if (segment->p_type != PT_LOAD)
        return true;
    return segment->p_flags & PF_W ? replace_with_copy(start, segment) : map_anew(start, segment, fd);
}

static int take_first(struct dl_phdr_info *object, size_t size, void *out) {
    *(struct dl_phdr_info *) out = *object;
    return 1;
}

static bool remap_segments(int fd, GError **error) {
    struct dl_phdr_info program = {0};
    dl_iterate_phdr(take_first, &program);
    for (const Segment *segment = program.dlpi_phdr; segment < program.dlpi_phdr + program.dlpi_phnum; segment++)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers. */
        if (!remap_segment((char *) (program.dlpi_addr + segment->p_vaddr), segment, fd))
            return lz_fail(error, errno, "map the program anew");
    return true;
}

/* The call sets the whole layout, which is to stay as it is. The kernel refuses it while the old file is mapped. */
static bool set_executable(int fd, GError **error) {
    LzProcStat stat;
    if (!lz_proc_stat_read("self", &stat, error))
        return false;
    struct prctl_mm_map layout = {
        .start_code = stat.fields[LZ_STAT_START_CODE],
        .end_code = stat.fields[LZ_STAT_END_CODE],
        .start_data = stat.fields[LZ_STAT_START_DATA],
        .end_data = stat.fields[LZ_STAT_END_DATA],
        .start_brk = stat.fields[LZ_STAT_START_BRK],
        .brk = (uintptr_t) sbrk(0),
        .start_stack = stat.fields[LZ_STAT_START_STACK],
        .arg_start = stat.fields[LZ_STAT_ARG_START],
        .arg_end = stat.fields[LZ_STAT_ARG_END],
        .env_start = stat.fields[LZ_STAT_ENV_START],
        .env_end = stat.fields[LZ_STAT_ENV_END],
        .exe_fd = (uint32_t) fd,
    };
    return prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0) == 0
        || lz_fail(error, errno, "change the program's file");
}

bool lz_remap_program(int fd, GError **error) {
    return remap_segments(fd, error) && set_executable(fd, error);
}
