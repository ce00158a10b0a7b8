"""Watches how busy the machine is, since runs that share it can slow each other."""

import asyncio
import time

import psutil

_EVERY_S = 0.25
_SATURATED = 95
_QUIET = 60
_LONGEST_WAIT_S = 20
_STAGGER_S = 1.5


class Load:
    def __init__(self) -> None:
        self._samples: list[tuple[float, float]] = []
        self._door = asyncio.Lock()

    async def watch(self) -> None:
        psutil.cpu_percent()
        while True:
            await asyncio.sleep(_EVERY_S)
            self._samples.append((time.monotonic(), psutil.cpu_percent()))

    async def wait_for_room(self) -> None:
        """Starting takes most of a run's CPU time, so runs start one by one, and in a quiet moment."""
        async with self._door:
            await asyncio.sleep(_STAGGER_S)
            latest = time.monotonic() + _LONGEST_WAIT_S
            while time.monotonic() < latest and any(busy > _QUIET for _, busy in self._samples[-2:]):
                await asyncio.sleep(_EVERY_S)

    def saturation(self, start: float, seconds: float) -> float | None:
        within = [busy >= _SATURATED for at, busy in self._samples if start <= at <= start + seconds]
        return round(sum(within) / len(within), 3) if within else None
