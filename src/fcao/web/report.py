"""`fcao report`: one world as one file."""

from fcao.ledger.journal import now_ms
from fcao.ledger.store import Ledger
from fcao.web.page import Page, Source
from fcao.web.rendering import render
from fcao.workspace.checkout import Checkout


def report_of(checkout: Checkout, ledger: Ledger, world_id: str) -> str:
    page = Page(Source(checkout, ledger, world_id), ledger, now_ms())
    return render("world.html", page=page, repository=checkout.root.name)
