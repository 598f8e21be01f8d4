"""An orchestrator's whole loop: submit code, read the verdict, and submit a better version. Needs `lazaret serve`."""
from __future__ import annotations

import lazaret


def ask_model(hint: str | None) -> str:
    """Stands in for a model that is asked to add up ten million squares, and is shown the last hint."""
    if hint and "memory" in hint:
        return "print(sum(n * n for n in range(10**7)))"
    return "print(sum([n * n for n in range(10**7)]))"


hint = None
for attempt in range(1, 4):
    result = lazaret.run(["python3", "-c", ask_model(hint)], limits={"memory": "64Mi"})
    print(f"attempt {attempt}: {result.reason}: {result.hint or result.stdout.strip()}")
    if result.ok:
        break
    hint = result.hint or result.stderr
