"""Computes the cost of one model request from a given price or the list that `genai-prices` ships."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from fcao.config.profile import Price


@dataclass(frozen=True, slots=True)
class Tokens:
    """The provider's token counts for one request."""

    input: int
    """The whole prompt, including `cache_read` and `cache_written`."""
    output: int
    cache_read: int | None = None
    cache_written: int | None = None


Pricing = Callable[[Tokens], float]


def find_pricing(model: str, price: Price | None, base_url: str | None = None) -> Pricing | None:
    """Return the pricing for `price`, or else for `model` in the price list. None if it is not listed."""
    if price is not None:
        return partial(compute_cost, price)
    # A host that is not on the list, such as a gateway, is assumed to charge what the model's maker does.
    for url in dict.fromkeys((base_url, None)):
        pricing = partial(_compute_listed_cost, model, url)
        with suppress(LookupError):
            pricing(Tokens(1, 1))
            return pricing
    return None


def compute_cost(price: Price, tokens: Tokens) -> float:
    return price.cost(tokens.input, tokens.output, tokens.cache_read or 0)


def _compute_listed_cost(model: str, url: str | None, tokens: Tokens) -> float:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_written,
    )
    return float(genai_prices.calc_price(usage, model, provider_api_url=url).total_price)
