"""How a cell of code went."""
from __future__ import annotations

import base64
import dataclasses
import importlib
from typing import Any

from .result import Result

# These forms run nothing in the browser that shows them. A sandbox's HTML and SVG could.
_HARMLESS = {"text/plain", "image/png", "image/jpeg", "image/gif"}


@dataclasses.dataclass(frozen=True)
class CodeError:
    name: str
    value: str
    traceback: str


@dataclasses.dataclass(frozen=True)
class CodeResult(Result):
    value: str | None  # That of the last expression, as text.
    error: CodeError | None
    fresh: bool  # Whether it was its interpreter's first.
    state_lost: bool  # Whether the variables of earlier cells are gone.
    results: list[dict[str, Any]] = dataclasses.field(repr=False)  # Each from media types to data.

    @classmethod
    def of(cls, answer: dict[str, Any]) -> CodeResult:
        error = CodeError(**answer["error"]) if answer["error"] else None
        return cls(**vars(Result.of(answer)), value=answer["value"], error=error, fresh=answer["fresh"],
                   state_lost=answer["state_lost"], results=answer["results"])

    @property
    def charts(self) -> list[bytes]:
        """Each is a PNG."""
        return [base64.b64decode(each["image/png"]) for each in self.results if "image/png" in each]

    def _ipython_display_(self) -> None:
        display = importlib.import_module("IPython.display").display
        print(self.stdout + self.stderr, end="")
        for each in self.results:
            forms = {form: data for form, data in each.items() if form in _HARMLESS and isinstance(data, str)}
            display(forms, raw=True)
        print(self.error.traceback if self.error else "", f"hint: {self.hint}\n" if self.hint else "", sep="", end="")
