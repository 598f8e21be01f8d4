"""Run code in lazaret's sandboxes, through `lazaret serve`. The manual is lazaret-api(7)."""
from .client import Client, Error
from .result import Result
from .sandbox import Sandbox, run

__all__ = ["Client", "Error", "Result", "Sandbox", "run"]
