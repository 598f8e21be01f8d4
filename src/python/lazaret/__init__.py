"""Run code in lazaret's sandboxes, through `lazaret serve`. lazaret.aio is the same for asyncio."""
from .admin import Admin
from .cell import CodeError, CodeResult
from .client import Client, Error
from .ports import Response
from .process import Process
from .result import Copied, Result
from .runs import cancel_run, get_run, run
from .sandbox import Entry, Sandbox, sandboxes
from .snapshot import Snapshot, snapshots

__all__ = ["Admin", "Client", "CodeError", "CodeResult", "Copied", "Entry", "Error", "Process", "Response", "Result",
           "Sandbox", "Snapshot", "cancel_run", "get_run", "run", "sandboxes", "snapshots"]
