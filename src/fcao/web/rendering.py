"""From templates to HTML in which everyone's text stays text, under a policy that lets nothing else run."""

import base64
import hashlib
import re
import shlex
from datetime import UTC, datetime
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from fcao.core.planner.wording import span
from fcao.core.rules.wording import how_it_ended
from fcao.telling import figures
from fcao.telling.quoting import candidate_notes
from fcao.text import one_line, shortened, visible
from fcao.web import MOST, MOST_MINOR
from fcao.web.comparison import usage_in

UNKNOWN = "not known"
_CODE = re.compile(r"`([^`\n]+)`")


def render(template: str, *, live: bool = False, **values: object) -> str:
    common = {"live": live, "policy": policy(live), "style": _asset("page.css"), "script": _script(live)}
    return visible(_environment().get_template(template).render(values | common))


def policy(live: bool) -> str:
    """Only the page's own style and script, known by their hashes. A report may ask nobody for anything."""
    own = "'self'" if live else "'none'"
    return (
        f"default-src 'none'; style-src {_hash(_asset('page.css'))}; script-src {_hash(_script(live))}; "
        f"img-src data:; connect-src {own}; form-action 'self'; base-uri 'none'"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        # Each template runs about once, so to optimise it takes longer than it saves.
        optimized=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"MOST": MOST, "MOST_MINOR": MOST_MINOR, "UNKNOWN": UNKNOWN}
    environment.filters |= {
        "duration": figures.duration,
        "span": span,
        "money": lambda usd: UNKNOWN if usd is None else figures.money(usd),
        "number": lambda count: UNKNOWN if count is None else f"{count:,}",
        "of": lambda count, noun: f"{count:,} {noun}{'s' * (count != 1)}",
        "moment": lambda ms: f"{datetime.fromtimestamp(ms / 1000, UTC).astimezone():%Y-%m-%d %H:%M %Z}",
        "line": lambda text, most: one_line(visible(text[: 4 * most]), most),
        "quoted": shlex.quote,
        "shortened": shortened,
        "prose": _prose,
        "ended": how_it_ended,
        "notes": candidate_notes,
        "usage": usage_in,
    }
    return environment


def _prose(text: str, most: int = 2_000) -> Markup:
    """FCAO's own messages put commands between backticks."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(shortened(text, most)))))


def _script(live: bool) -> Markup:
    return _asset("page.js") + (_asset("live.js") if live else "")


@cache
def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "static" / name).read_text(encoding="utf-8"))


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
