"""Estimate what tokens cost, for agents that do not say."""

import re
from contextlib import suppress
from math import ceil
from typing import NamedTuple

from baton.model.agent import Usage
from baton.model.config import AgentConfig, Price

# Vendors charge more for a very long request. This size is below every such threshold.
_ORDINARY_REQUEST = 100_000
_PROVIDER_AND_NAME = re.compile(r"(?:([^:/]+)[:/])?(.*)", re.DOTALL)


class Tokens(NamedTuple):
    """`input` includes the tokens that were read from the cache or written to it."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


def estimate(
    agent: AgentConfig, model: str | None, tokens: Tokens, *, summed: bool = False
) -> Usage:
    """The usage of one model request, or of an unknown number of them if `summed`.

    The price comes from the agent's table, else from the list that genai-prices ships with.
    Without either, the cost is unknown.
    """
    if price := agent.prices.get(model or "") or agent.prices.get("*"):
        cost: float | None = _at(price, tokens)
    else:
        requests = max(1, ceil(tokens.input / _ORDINARY_REQUEST)) if summed else 1
        cost = _listed(model, tokens, requests) if model else None
    return Usage(tokens.input, tokens.output, cost, estimated=cost is not None)


def _at(price: Price, tokens: Tokens) -> float:
    cached = min(tokens.cache_read, tokens.input)
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = tokens.input - cached
    return (fresh * price.input + cached * cached_price + tokens.output * price.output) / 1e6


def _listed(model: str, tokens: Tokens, requests: int) -> float | None:
    # The library fetches newer prices only when it is asked to, and Baton never asks.
    import genai_prices

    each = Tokens(*(count // requests for count in tokens))
    provider, name = _PROVIDER_AND_NAME.findall(model)[0]
    for provider_id in dict.fromkeys([provider or None, None]):
        # It raises for a model that it does not know, and for counts that do not add up.
        with suppress(LookupError, ValueError):
            usage = genai_prices.Usage(
                input_tokens=each.input,
                output_tokens=each.output,
                cache_read_tokens=each.cache_read,
                cache_write_tokens=each.cache_write,
            )
            price = genai_prices.calc_price(usage, name, provider_id=provider_id)
            return float(price.total_price) * requests
    return None
