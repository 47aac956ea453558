"""Cron expressions, in this machine's time zone."""

from datetime import datetime

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def next_time(expression: str, after: float) -> float:
    """The first time after `after` that the expression names. Raises ValueError for a bad one."""
    from cronsim import CronSim, CronSimError

    expression = _NICKNAMES.get(expression.strip().lower(), expression)
    # Programs disagree on whether a sixth field holds seconds or years.
    if len(expression.split()) != 5:
        raise ValueError("it needs five fields: minute, hour, day, month and weekday")
    try:
        # These are times on the wall, so one that daylight saving repeats comes only once.
        times = (each.timestamp() for each in CronSim(expression, datetime.fromtimestamp(after)))
        return next(time for time in times if time > after)
    except CronSimError as error:
        raise ValueError(f"it has a {str(error).lower()}") from None
    except StopIteration:
        raise ValueError("that time never comes") from None
