"""How a command went."""
from __future__ import annotations

import base64
import dataclasses
from typing import Any


def bytes_of(answer: dict[str, Any], stream: str) -> bytes:
    twin = answer.get(f"{stream}_base64")
    return base64.b64decode(twin) if twin else (answer.get(stream) or "").encode()


@dataclasses.dataclass(frozen=True)
class Result:
    reason: str | None  # "exited", "timeout", "oom" and so on: see lazaret-verdict(5).
    exit_code: int | None
    hint: str | None  # One sentence to give back to the model.
    stdout_bytes: bytes
    stderr_bytes: bytes
    files: dict[str, bytes] = dataclasses.field(repr=False)
    verdict: dict[str, Any] = dataclasses.field(repr=False)  # Every field.

    @classmethod
    def of(cls, answer: dict[str, Any]) -> Result:
        files = {name: base64.b64decode(data) for name, data in (answer["files"] or {}).items()}
        verdict = {key: value for key, value in answer.items() if key != "files" and not key.startswith("std")}
        return cls(answer["reason"], answer["exit_code"], answer["hint"], bytes_of(answer, "stdout"),
                   bytes_of(answer, "stderr"), files, verdict)

    @property
    def ok(self) -> bool:
        return self.reason == "exited" and self.exit_code == 0

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")
