"""Prepares a task once, and then runs 200 attempts at it, each from the same snapshot. Needs root's `lazaret serve`."""
import asyncio

from lazaret import aio

LIMITS = {"disk": "16Mi", "memory": "64Mi"}


async def attempt(task: aio.Snapshot, guess: int) -> bool:
    """The guess stands in for what a model would write."""
    async with aio.Sandbox(policy="dev", snapshot=task, limits=LIMITS) as box:
        await box.write("answer", str(guess))
        return (await box.exec(["sh", "check"])).ok


async def main() -> None:
    async with aio.Sandbox(policy="dev", limits=LIMITS) as box:
        await box.write("check", "[ $(($(cat answer) % 7)) = 0 ]")
        task = await box.snapshot()
    try:
        passed = await asyncio.gather(*(attempt(task, guess) for guess in range(200)))
    finally:
        await task.remove()
    print(f"{sum(passed)} of {len(passed)} attempts passed")


asyncio.run(main())
