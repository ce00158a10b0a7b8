"""A repository's worlds, kept between one request and the next, so that each reads only what is new."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from fcao.adapters.human.desk import desks_folder
from fcao.core.forecast.subjects import fingerprint
from fcao.errors import FcaoError
from fcao.ledger.journal import now_ms
from fcao.ledger.store import LEDGER_FILE, Ledger
from fcao.web.page import Page, Source
from fcao.web.rendering import render
from fcao.web.standing import Standing
from fcao.workspace.checkout import Checkout

_MOST_KEPT = 4
_TICK_MS = 2_000
"""A running world's clock moves, and people's questions come, with no event."""


class Shelf:
    def __init__(self, checkout: Checkout, token: str) -> None:
        self._checkout = checkout
        self._common: dict[str, Any] = {"live": True, "token": token, "repository": checkout.root.name}
        self._sources: dict[str, Source] = {}
        self._standings: dict[str, tuple[str, Standing]] = {}
        self._lock = threading.Lock()

    def stamp(self, world: str | None) -> str:
        """It changes whenever that world's page may have, or with no world the list's."""
        with self._ledger() as ledger:
            if ledger is None:
                return "none"
            world_ids = [ledger.find(world)] if world else ledger.world_ids()
            return fingerprint(*(_stamp(ledger, world_id) for world_id in world_ids))

    def world_page(self, world: str | None) -> str:
        with self._lock, closing(Ledger.existing(self._checkout.state_dir)) as ledger:
            world_id = ledger.find(world)
            # One that fails half-way through an event is not put back.
            source = self._sources.pop(world_id, None) or Source(self._checkout, ledger, world_id)
            page = Page(source, ledger, now_ms())
            self._sources = dict([*self._sources.items(), (world_id, source)][-_MOST_KEPT:])
            return render("world.html", page=page, **self._common)

    def list_page(self) -> str:
        with self._lock, self._ledger() as ledger:
            found = [self._standing(ledger, one) for one in reversed(ledger.world_ids())] if ledger else []
        worlds = [one for one in found if isinstance(one, Standing)]
        troubles = [one for one in found if isinstance(one, str)]
        worlds.sort(key=lambda one: (not one.asks, not one.is_running))
        return render("worlds.html", worlds=worlds, troubles=troubles, **self._common)

    def _standing(self, ledger: Ledger, world_id: str) -> Standing | str:
        """Or why it cannot be read."""
        stamp = _stamp(ledger, world_id)
        if world_id not in self._standings or self._standings[world_id][0] != stamp:
            try:
                self._standings[world_id] = stamp, Standing(ledger, ledger.journal(world_id).state, now_ms())
            except FcaoError as error:
                return str(error)
        return self._standings[world_id][1]

    @contextmanager
    def _ledger(self) -> Iterator[Ledger | None]:
        if not (self._checkout.state_dir / LEDGER_FILE).exists():
            yield None
            return
        with closing(Ledger(self._checkout.state_dir)) as ledger:
            yield ledger


def _stamp(ledger: Ledger, world_id: str) -> str:
    tick = now_ms() // _TICK_MS if ledger.is_driven(world_id) else None
    # A person's verdict is a file until a driver takes it up.
    answers = sorted(desks_folder(ledger.state_dir, world_id).glob("*/*.json"))
    return f"{ledger.last_event(world_id)} {tick} {answers}"
