"""Which symbolic links may arrive: those that never rise above the destination.

".." counts only after real directories. Those are never replaced, whereas a link or a missing name could later, even in
another download, become a link to elsewhere.
"""
from __future__ import annotations

import errno
import os
import stat

_MAX_STEPS = 256


def stays_inside(root_fd: int, names: list[str], target: str) -> bool:
    """For a link to target, at these names below the destination."""
    at, steps = list(names), iter(range(_MAX_STEPS))

    def follow(target: str) -> bool:
        if not target or target.startswith("/") or "\0" in target:
            return False
        at.pop()
        may_rise = True
        for name in target.split("/"):
            if name in ("", "."):
                continue
            if next(steps, None) is None or (name == ".." and not (may_rise and at)):
                return False
            if name == "..":
                at.pop()
                continue
            at.append(name)
            try:
                mode = os.lstat("/".join(at), dir_fd=root_fd).st_mode
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                    return False
                mode = 0
            may_rise = may_rise and stat.S_ISDIR(mode)
            if stat.S_ISLNK(mode) and not follow(os.readlink("/".join(at), dir_fd=root_fd)):
                return False
        return True

    return follow(target)
