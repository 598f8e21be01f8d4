"""Commands that each have a sandbox of their own."""
from __future__ import annotations

from typing import Mapping, Sequence

from .client import Client, quote
from .data import Data, Limits, request_body
from .result import Result
from .snapshot import Snapshot, locate


def run(command: Sequence[str] | None = None, *, stdin: Data | None = None, files: Mapping[str, Data] | None = None,
        outputs: Sequence[str] | None = None, env: Mapping[str, str] | None = None, limits: Limits | None = None,
        policy: str | None = None, agent: str | None = None, id: str | None = None, image: str | None = None,
        snapshot: Snapshot | str | None = None, user: str | None = None, cwd: str | None = None,
        merge_stderr: bool = False, client: Client | None = None) -> Result:
    """Runs a command, or else the image's, in a sandbox of its own.

    With an id, the same node does not run a repeated call again.
    """
    snapshot, client = locate(snapshot, client)
    body = request_body(stdin, files, command=command, outputs=outputs, env=env, limits=limits, policy=policy,
                        agent=agent, id=id, image=image, snapshot=snapshot, user=user, cwd=cwd,
                        merge_stderr=merge_stderr or None)
    return Result.of(client.call("POST", "/v1/runs", body))


def get_run(id: str, *, client: Client | None = None) -> Result:
    """While it is going on, its reason is None."""
    return Result.of((client or Client()).call("GET", f"/v1/runs/{quote(id)}"))


def cancel_run(id: str, *, client: Client | None = None) -> Result:
    return Result.of((client or Client()).call("DELETE", f"/v1/runs/{quote(id)}"))
