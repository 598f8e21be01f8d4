#include "linux/remap.h"
#include "base/list.h"
#include "linux/proc_stat.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

/* On arm64, execve() may then have marked the code's pages, and mmap() would not. */
#ifdef __ARM_FEATURE_BTI_DEFAULT
#define MAY_GUARD_BRANCHES true
#else
#define MAY_GUARD_BRANCHES false
#endif

typedef ElfW(Phdr) Segment;

typedef struct {
    char *base;
    struct {
        const Segment *items;
        size_t count;
    } segments;
} Program;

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

/* The program is the first object. */
static int describe_program(struct dl_phdr_info *object, size_t size, void *out) {
    char *base = (char *) object->dlpi_addr; /* NOLINT(performance-no-int-to-ptr): ELF has addresses as numbers. */
    *(Program *) out = (Program){base, {object->dlpi_phdr, object->dlpi_phnum}};
    return 1;
}

/* What could not be put back as it was. Linkers make none of it unless they are told to. */
static bool check_layout(const Program *program, GError **error) {
    const char *end = NULL;
    LZ_EACH (segment, program->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        char *start = program->base + segment->p_vaddr;
        if ((segment->p_flags & PF_W && segment->p_flags & PF_X) || page_of(start) < end)
            return lz_fail(error, 0, "the program has writable code, or segments that share a page");
        end = start + segment->p_memsz;
    }
    return !MAY_GUARD_BRANCHES || lz_fail(error, 0, "the program's code would lose its branch protection");
}

static bool remap_segments(const Program *program, int fd, GError **error) {
    LZ_EACH (segment, program->segments) {
        char *start = program->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD
            && !(segment->p_flags & PF_W ? replace_with_copy(start, segment) : map_anew(start, segment, fd)))
            return lz_fail(error, errno, "map the program anew");
    }
    return true;
}

static bool protect_relocations(const Program *program, GError **error) {
    LZ_EACH (segment, program->segments) {
        char *start = program->base + segment->p_vaddr;
        size_t size = (size_t) (page_of(start + segment->p_memsz) - page_of(start));
        if (segment->p_type == PT_GNU_RELRO && mprotect(page_of(start), size, PROT_READ) < 0)
            return lz_fail(error, errno, "make the program's relocations read-only");
    }
    return true;
}

/* The call sets the whole layout, which is to stay as it is. */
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
    Program program = {0};
    dl_iterate_phdr(describe_program, &program);
    return check_layout(&program, error) && remap_segments(&program, fd, error) && protect_relocations(&program, error)
        && set_executable(fd, error);
}
