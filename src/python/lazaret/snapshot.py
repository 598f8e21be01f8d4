"""Snapshots of sandboxes' files. Sandbox.snapshot() takes one."""
from __future__ import annotations

import dataclasses
from typing import Any

from .client import Client


@dataclasses.dataclass(frozen=True)
class Snapshot:
    """It stays on the node that took it. Give it to Sandbox() or run(), which then go to that node."""
    id: str
    name: str | None
    image: str | None
    created_at: str
    bytes: int
    client: Client = dataclasses.field(repr=False, compare=False)

    @classmethod
    def of(cls, described: dict[str, Any], client: Client) -> Snapshot:
        return cls(described["id"], described["name"], described["image"], described["created_at"], described["bytes"],
                   client)

    def remove(self) -> None:
        """Sandboxes and snapshots that were made from it go on working."""
        self.client.call("DELETE", f"/v1/snapshots/{self.id}")


def snapshots(client: Client | None = None) -> list[Snapshot]:
    """The caller's, oldest first."""
    node = client or Client()
    return [Snapshot.of(each, node) for each in node.call("GET", "/v1/snapshots")]


def locate(snapshot: Snapshot | str | None, client: Client | None) -> tuple[str | None, Client]:
    """What a request calls it, and where that request goes."""
    if isinstance(snapshot, Snapshot):
        return snapshot.id, snapshot.client
    return snapshot, client or Client()
