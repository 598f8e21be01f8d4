"""Run code in lazaret's sandboxes, through `lazaret serve`. The manual is lazaret-api(7)."""
from .client import Client, Error
from .process import Process
from .result import Copied, Result
from .sandbox import Entry, Sandbox, run
from .snapshot import Snapshot, snapshots

__all__ = ["Client", "Copied", "Entry", "Error", "Process", "Result", "Sandbox", "Snapshot", "run", "snapshots"]
