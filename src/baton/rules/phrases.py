"""Times, lists and long texts, as a sentence for people has them."""

from collections.abc import Sequence


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60:02}m"


def shortened(text: str, most: int) -> str:
    """The text in `most` characters or fewer. It is cut between words, unless it has no spaces."""
    if len(text := text.strip()) <= most:
        return text
    whole_words = text[:most].rpartition(" ")[0]
    return f"{whole_words if len(whole_words) > most // 2 else text[: most - 1]}".rstrip() + "…"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Such as "a, b and c"."""
    *first, last = names if len(names) <= most else [*names[:most], f"{len(names) - most:,} more"]
    return f"{', '.join(first)} and {last}" if first else last
