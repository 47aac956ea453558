"""Whether a claimed value agrees with the one that Baton measured."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from baton.model.plan import Measurement
from baton.model.replies import Claim

_QUANTITY = re.compile(
    r"(?:[~≈]|about |approx\.? )? ?(?P<currency>[$€£¥]?)"
    r"(?P<number>[-+]?(?:(?:[1-9]\d{0,2}(?:[,_' ]\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)"
    r"(?:e[-+]?\d{1,3})?)"
    r" ?(?P<unit>[^\d.,:]*)\.?",
    re.IGNORECASE,
)
_REMARK = re.compile(r" ?[(（].*| [-–—] .*|(?<![ ✅✓✔])[ ✅✓✔]++$")
_MULTIPLE = re.compile(r"(?:[kKM]|thousand|million|billion)\b|[万亿]")
_MAX_NUMBER = 200


class _Quantity(NamedTuple):
    number: Decimal
    unit: str


def mismatch(measurement: Measurement, claims: Sequence[Claim], measured: str) -> str | None:
    """A sentence for the agent if its claim is missing or wrong, else None."""
    name, actual = measurement.name, _clean(measured)
    shown = actual if len(actual) <= 200 else f"{actual[:200]}..."
    own = _claims_for(name, claims)
    if not own:
        return (
            f"The handoff makes no claim for `{name}`, which Baton measured as `{shown}`. "
            f"Add the line `{name}: before → after` under Measurements."
        )
    for claim in own:
        claimed = _clean(claim.after)
        fault = _fault(_REMARK.sub("", claimed) or claimed, actual, measurement.tolerance_fraction)
        if fault and claimed != actual:
            return f"`{name}` is claimed as `{claimed}`, but Baton measured `{shown}`: {fault}."
    return None


def _clean(text: str) -> str:
    return " ".join(text.replace("`", "").replace("**", "").replace("−", "-").split())


def _claims_for(name: str, claims: Sequence[Claim]) -> list[Claim]:
    """The claims under this very name, else under the name spelled loosely or with a remark."""

    def loose(text: str) -> str:
        return re.sub(r"[\s_*\"'-]+", " ", _clean(text)).strip(" :").casefold()

    return (
        [claim for claim in claims if _clean(claim.name) == _clean(name)]
        or [claim for claim in claims if loose(claim.name) == loose(name)]
        or [claim for claim in claims if loose(claim.name.partition(" (")[0]) == loose(name)]
    )


def _quantity(text: str) -> _Quantity | None:
    found = _QUANTITY.fullmatch(text) if len(text) <= _MAX_NUMBER else None
    if not found:
        return None
    number = Decimal(re.sub("[,_' ]", "", found["number"]))
    return _Quantity(number, found["currency"] + found["unit"].strip())


def _same_unit(one: str, other: str) -> bool:
    # `kB` is `KB`, but `Mb` is not `MB`.
    bits = [bool(re.match("[KMGT]b", unit)) for unit in (one, other)]
    return one.casefold() == other.casefold() and bits[0] == bits[1]


def _fault(claimed: str, actual: str, tolerance: float) -> str | None:
    claim, real = _quantity(claimed), _quantity(actual)
    if real and not real.unit:
        claim = claim or _quantity(claimed.partition(", ")[0])  # "16 passing, 0 failing"
    if claim is None or real is None:
        return None if claimed == actual else "the two differ"
    # A parser often captures the bare number, and then the claim's unit is only a label.
    if real.unit and not _same_unit(claim.unit, real.unit):
        return f"give the value in `{real.unit}`"
    if not real.unit and _MULTIPLE.match(claim.unit):
        return "give the number in full"
    # Drift is a share of the measured value, so a larger claim buys no room and zero means zero.
    if abs(claim.number - real.number) > Decimal(str(tolerance)) * abs(real.number):
        return f"the two differ by more than {tolerance * 100:g}%"
    return None
