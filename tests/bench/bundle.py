"""The bundle that is timed: what an engine asks for by default, with limits and a seccomp profile like Docker's."""

import json
import shutil
from pathlib import Path

Json = dict[str, object]

CAPABILITIES = ["CAP_AUDIT_WRITE", "CAP_KILL", "CAP_NET_BIND_SERVICE"]
MOUNTS = [
    ("/proc", "proc", ""),
    ("/dev", "tmpfs", "nosuid strictatime mode=755 size=65536k"),
    ("/dev/pts", "devpts", "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5"),
    ("/dev/shm", "tmpfs", "nosuid noexec nodev mode=1777 size=65536k"),
    ("/dev/mqueue", "mqueue", "nosuid noexec nodev"),
    ("/sys", "sysfs", "nosuid noexec nodev ro"),
    ("/sys/fs/cgroup", "cgroup", "nosuid noexec nodev relatime ro"),
]
MASKED_IN_PROC = "acpi asound kcore keys latency_stats sched_debug scsi timer_list timer_stats"
READONLY_IN_PROC = "bus fs irq sys sysrq-trigger"
PERSONALITIES = [0, 0x8, 0x20000, 0x20008, 0xFFFFFFFF]
CLONE_NAMESPACE_FLAGS = 0x7E020000
ENOSYS = 38


def allow_if(call: str, op: str, value: int) -> Json:
    return {"names": [call], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "op": op, "value": value}]}


def seccomp() -> Json:
    allowed = Path(__file__).with_name("allowed-calls.txt").read_text().split()
    return {
        "defaultAction": "SCMP_ACT_ERRNO",
        "architectures": ["SCMP_ARCH_X86_64", "SCMP_ARCH_X86", "SCMP_ARCH_X32"],
        "syscalls": [
            {"names": allowed, "action": "SCMP_ACT_ALLOW"},
            *(allow_if("personality", "SCMP_CMP_EQ", value) for value in PERSONALITIES),
            allow_if("clone", "SCMP_CMP_MASKED_EQ", CLONE_NAMESPACE_FLAGS),
            {"names": ["clone3"], "action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS},
        ],
    }


def volume(rootfs: Path, number: int) -> Json:
    """Its mount point is on a tmpfs, so that each run has to make it."""
    return {"destination": f"/dev/shm/{number}", "type": "bind", "source": f"{rootfs}/bin", "options": ["rbind", "ro"]}


def config(rootfs: Path, program: str, memory_kib: int, mounts: int = 0, variables: int = 0) -> Json:
    """mounts and variables count those added to the usual ones."""
    return {
        "ociVersion": "1.0.2",
        "hostname": "bench",
        "root": {"path": str(rootfs), "readonly": True},
        "process": {
            "args": [program],
            "cwd": "/",
            "env": ["PATH=/usr/bin:/bin", "TERM=xterm", *(f"VARIABLE_{n}=value-{n}" for n in range(variables))],
            "user": {"uid": 0, "gid": 0},
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], CAPABILITIES),
            # crun holds an fd for each mount, under this limit.
            "rlimits": [{"type": "RLIMIT_NOFILE", "soft": 1024 + mounts, "hard": 1024 + mounts}],
            "noNewPrivileges": True,
        },
        "mounts": [
            {"destination": destination, "type": kind, "source": kind, "options": options.split()}
            for destination, kind, options in MOUNTS
        ] + [volume(rootfs, n) for n in range(mounts)],
        "linux": {
            "namespaces": [{"type": kind} for kind in ["ipc", "mount", "network", "pid", "uts"]],
            "resources": {
                "devices": [{"allow": False, "access": "rwm"}],
                "memory": {"limit": memory_kib * 1024},
                "pids": {"limit": 64},
            },
            "maskedPaths": [f"/proc/{name}" for name in MASKED_IN_PROC.split()] + ["/sys/firmware"],
            "readonlyPaths": [f"/proc/{name}" for name in READONLY_IN_PROC.split()],
            "seccomp": seccomp(),
        },
    }


def make_rootfs(rootfs: Path, workload: Path) -> None:
    for directory in ["bin", "dev", "proc", "sys"]:
        (rootfs / directory).mkdir(parents=True)
    for name in ["true", "pause"]:
        shutil.copy(workload, rootfs / "bin" / name)


def make_bundle(bundle: Path, rootfs: Path, program: str, memory_kib: int, mounts: int, variables: int) -> None:
    bundle.mkdir()
    (bundle / "config.json").write_text(json.dumps(config(rootfs, program, memory_kib, mounts, variables)))
