/* The program goes through the rules from last to first. A match that denies any of the access still in question
 * refuses; one that allows takes its access out of the question, and permits once none is left. */
#include "base/fd.h"
#include "cgroup/devices.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>

enum { RESULT = BPF_REG_0, CONTEXT, TYPE, ACCESS, MAJOR, MINOR, SCRATCH };

static void emit(GArray *code, uint8_t operation, uint8_t target, uint8_t source, int offset, int64_t value) {
    struct bpf_insn step = {.code = operation, .off = (int16_t) offset, .imm = (int32_t) value};
    step.dst_reg = target & 0xfU;
    step.src_reg = source & 0xfU;
    g_array_append_val(code, step);
}

static void emit_return(GArray *code, bool permit) {
    emit(code, BPF_ALU64 | BPF_MOV | BPF_K, RESULT, 0, 0, permit);
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static void emit_rule(GArray *code, const LzDeviceRule *rule) {
    size_t start = code->len;
    if (rule->type != 'a')
        emit(code, BPF_JMP | BPF_JNE | BPF_K, TYPE, 0, 0, rule->type == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR);
    if (rule->major != LZ_ANY)
        emit(code, BPF_JMP | BPF_JNE | BPF_K, MAJOR, 0, 0, rule->major);
    if (rule->minor != LZ_ANY)
        emit(code, BPF_JMP | BPF_JNE | BPF_K, MINOR, 0, 0, rule->minor);
    if (rule->allow) {
        emit(code, BPF_ALU64 | BPF_AND | BPF_K, ACCESS, 0, 0, LZ_DEVICE_ALL & ~rule->access);
        emit(code, BPF_JMP | BPF_JNE | BPF_K, ACCESS, 0, 0, 0);
    } else {
        emit(code, BPF_ALU64 | BPF_MOV | BPF_X, SCRATCH, ACCESS, 0, 0);
        emit(code, BPF_ALU64 | BPF_AND | BPF_K, SCRATCH, 0, 0, rule->access);
        emit(code, BPF_JMP | BPF_JEQ | BPF_K, SCRATCH, 0, 0, 0);
    }
    size_t last_jump = code->len - 1;
    emit_return(code, rule->allow);
    for (size_t i = start; i <= last_jump; i++) { /* Every jump goes to the next rule. */
        struct bpf_insn *step = &g_array_index(code, struct bpf_insn, i);
        if (BPF_CLASS(step->code) == BPF_JMP)
            step->off = (int16_t) (code->len - i - 1);
    }
}

static GArray *compile(LzDeviceRules rules) {
    GArray *code = g_array_new(false, false, sizeof(struct bpf_insn));
    emit(code, BPF_LDX | BPF_MEM | BPF_W, TYPE, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, access_type), 0);
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, ACCESS, TYPE, 0, 0);
    emit(code, BPF_ALU64 | BPF_AND | BPF_K, TYPE, 0, 0, 0xffff);
    emit(code, BPF_ALU64 | BPF_RSH | BPF_K, ACCESS, 0, 0, 16);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, MAJOR, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, major), 0);
    emit(code, BPF_LDX | BPF_MEM | BPF_W, MINOR, CONTEXT, offsetof(struct bpf_cgroup_dev_ctx, minor), 0);
    for (size_t i = rules.count; i-- > 0;)
        emit_rule(code, &rules.items[i]);
    emit_return(code, false);
    return code;
}

bool lz_devices_attach_filter(const char *path, LzDeviceRules rules, GError **error) {
    g_autoptr(GArray) code = compile(rules);
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    request.insns = (uintptr_t) code->data;
    request.insn_cnt = code->len;
    request.license = (uintptr_t) "";
    lz_autofd int program_fd = (int) syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    if (program_fd < 0)
        return lz_fail(error, errno, "load the eBPF device filter");

    lz_autofd int cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    memset(&request, 0, sizeof request);
    request.target_fd = (uint32_t) cgroup_fd;
    request.attach_bpf_fd = (uint32_t) program_fd;
    request.attach_type = BPF_CGROUP_DEVICE;
    request.attach_flags = BPF_F_ALLOW_MULTI; /* Filters further down can then only tighten it. */
    return (cgroup_fd >= 0 && syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof request) == 0)
        || lz_fail(error, errno, "attach the eBPF device filter to '%s'", path);
}
