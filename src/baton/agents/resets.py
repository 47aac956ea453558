"""Find when a rate limit ends, in the words that agents and APIs use for it."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

_CUE = r"(?:reset\w*|retry\w*|try again|available again|wait)[\s\"':=_-]*(?:(?:at|after|in|on)\b)?"
_CUE += r"[\s\"':=]*"
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"(\d+(?:\.\d+)?) ?(ms|mil(?=lis)|[smhd])(?:liseconds?|ec(?:ond)?s?|in(?:ute)?s?|(?:ou)?rs?"
_SPAN += r"|ays?)?(?![a-z])"
_JUST_PASSED = 3600
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_CLOCK = (
    rf"(?:(?P<month>{_MONTHS})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))?(?::\d\d)? ?(?P<half>[ap]m)?"
    r"(?: \(?(?P<zone>UTC|GMT|\w+/[\w/+-]+))?"
)


def reset_time(text: str, now: float) -> float | None:
    """The time, in seconds since the epoch, at which `text` says to come back."""

    def find(pattern: str) -> re.Match[str] | None:
        return re.search(pattern, text, re.IGNORECASE)

    # A date that does not exist, or a zone that this system lacks, is no reset time.
    with suppress(ValueError, KeyError, OverflowError):
        if match := find(rf"(?:{_CUE}|limit reached\|)(\d{{10}}(?:\.\d+)?)\b"):
            return float(match[1])
        if match := find(_CUE + r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?:[:.]\d+)*(?:Z|[+-][\d:]+)?)"):
            return datetime.fromisoformat(match[1]).timestamp()
        if match := find(_CUE + r"(\w{3}, \d\d \w{3} \d{4} [\d:]{8}) GMT"):
            return datetime.strptime(f"{match[1]} Z", "%a, %d %b %Y %H:%M:%S %z").timestamp()
        if match := find(_CUE + rf"((?:{_SPAN}(?:,? and |,? )?)+)"):
            spans = re.findall(_SPAN, match[1].lower())
            return now + sum(float(count) * _SECONDS[unit] for count, unit in spans)
        if match := find(_CUE + _CLOCK):
            return _next(match, now)
        if match := find(r"retry[ _-]?after[\s\"':=]*(\d+(?:\.\d+)?)"):
            return now + float(match[1])
    return None


def _next(clock: re.Match[str], now: float) -> float:
    """The instant that a time of day, with or without a date, stands for."""
    zone: tzinfo | None = None
    if clock["zone"]:
        from zoneinfo import ZoneInfo

        zone = ZoneInfo(clock["zone"])
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    today = datetime.fromtimestamp(now, zone)
    when = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"]:
        month = _MONTHS.split("|").index(clock["month"].lower()) + 1
        # A date has no year here, so it is the one within six months of today.
        year = today.year + round((today.month - month) / 12)
        return when.replace(year=year, month=month, day=int(clock["day"])).timestamp()
    # Times are rounded and clocks differ, so one that has just passed means "any moment now".
    nearby = ((when + timedelta(days=days)).timestamp() for days in (-1, 0, 1))
    return next(each for each in nearby if each >= now - _JUST_PASSED)
