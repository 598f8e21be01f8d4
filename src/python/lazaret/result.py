"""How a command went."""
from __future__ import annotations

import base64
import dataclasses
import http.client
import json
from typing import Any, Callable, Generator

_MAX_LEFT_OUT = 1000


def bytes_of(answer: dict[str, Any], stream: str) -> bytes:
    twin = answer.get(f"{stream}_base64")
    return base64.b64decode(twin) if twin else (answer.get(stream) or "").encode()


def read_pieces(response: http.client.HTTPResponse, on_dropped: Callable[[int], object] | None = None
                ) -> Generator[tuple[str, bytes], None, dict[str, Any]]:
    """Yields the output in a streamed answer, and returns its last line."""
    try:
        for text in response:
            if not text.endswith(b"\n"):
                break
            line: dict[str, Any] = json.loads(text)
            if "reason" in line:
                response.read()  # Its end, so that the connection can be used again.
                return line
            for stream in line.keys() & {"stdout", "stderr"}:
                yield stream, bytes_of(line, stream)
            if "dropped" in line and on_dropped:
                on_dropped(line["dropped"])
    except http.client.IncompleteRead:
        pass
    raise ConnectionError("the manager hung up before the command had ended")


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
        files = {name: base64.b64decode(data) for name, data in (answer.get("files") or {}).items()}
        verdict = {key: value for key, value in answer.items()
                   if key not in ("files", "results") and not key.startswith("std")}
        return cls(answer["reason"], answer["exit_code"], answer["hint"], bytes_of(answer, "stdout"),
                   bytes_of(answer, "stderr"), files, verdict)

    @property
    def ok(self) -> bool:
        """Whether it exited with 0, and no limit left a file out."""
        return self.reason == "exited" and self.exit_code == 0 and "files_error" not in self.verdict

    @property
    def files_left_out(self) -> list[dict[str, str]]:
        """Each has "path" and "why"."""
        return list(self.verdict.get("files_left_out") or [])

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


@dataclasses.dataclass
class Copied:
    """How the copy of a tree went."""
    files_left_out: list[dict[str, str]] = dataclasses.field(default_factory=list)  # Each has "path" and "why".
    ok: bool = True  # False if a limit left something out, or something local was in the way.

    def leave(self, path: str, why: str) -> None:
        """The list is bounded, since a hostile tree may be endless."""
        if len(self.files_left_out) < _MAX_LEFT_OUT:
            self.files_left_out.append({"path": path, "why": why})
        elif len(self.files_left_out) == _MAX_LEFT_OUT:
            self.files_left_out.append({"path": "...", "why": "more were left out"})
