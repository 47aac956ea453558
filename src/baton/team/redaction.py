"""Taking secrets out of text that leaves the run: for Slack, GitHub or the state branch.

No pattern takes out a quote or half of an escape, so JSON stays JSON.
"""

import os
import re
from functools import lru_cache

from baton.runners.environment import SECRET_VARIABLES

MASK = "[redacted]"

_SECRET_NAME = re.compile(r"(TOKEN|_KEY)$|(SECRET|PASSWORD)(?!.*_(FILE|PATH|DIR|URL|NAME)$)")
# A shorter value, such as "postgres", is more likely to be met as a word than as a secret.
_SHORTEST = 12
# Each opens with plain letters, which `re` finds many times faster than it does a choice. They
# must begin a word, which in JSON may come straight after an escaped line break.
_SHAPES = [
    re.compile(rf"{start}(?:(?<![\w\\]{start})|(?<=\\[nrt]{start})){rest}")
    for start, rest in {
        "xox": r"[a-z]-[\w.-]{10,}",
        "xapp-": r"\d-[\w-]{10,}",
        r"hooks\.slack\.com/services/": r"[\w/]+",
        "gh": r"[pousr]_[A-Za-z0-9]{20,}",
        "github_pat_": r"\w{20,}",
        "glpat-": r"[\w-]{20,}",
        "sk-": r"(?=[\w-]{0,80}[A-Z]|(?:ant|proj)-|[a-z0-9]{32})[\w-]{20,}",
        "sk_live_": r"\w{16,}",
        "AKIA": r"[0-9A-Z]{16}",
        "ASIA": r"[0-9A-Z]{16}",
        "AIza": r"[\w-]{35}",
        "npm_": r"[A-Za-z0-9]{36}",
        "hf_": r"[A-Za-z0-9]{30,}",
        "eyJ": r"[\w-]{8,400}\.eyJ[\w-]{8,}\.[\w-]{8,}",
        "-----BEGIN": r"[ A-Z]{0,20}PRIVATE KEY-----(?:[\w+/=\s]|\\[nr])*+(?:-+END[ A-Z]+-+)?",
    }.items()
]
_URL_PASSWORD = re.compile(r"""(://[^\s/:@"\\]{0,200}:)[^\s/@"\\]{1,400}(?=@)""")
_LABELS = ("token", "secret", "passw", "key", "bearer")
_LABELLED = re.compile(
    r"""( (?:token|secret|password|passwd|(?:api|access|secret)[_-]?key)
          (?: (?: = | (?:\\?["'])?\ ?[:=]\ ?\\?["'] ) (?=[\w+/.~!@#$%^&*-]{6})
            | :\ ?(?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{8}) )
        | Bearer\ (?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{12}) )
    [^\s"'\\]+""",
    re.VERBOSE | re.IGNORECASE,
)


@lru_cache(1)
def _own_secrets(_size: int) -> list[str]:
    """The longest first, since one may hold another. A new variable ends the cache."""
    values = (
        value.strip()
        for name, value in os.environ.items()
        if _SECRET_NAME.search(name)
        and len(value) >= (6 if name in SECRET_VARIABLES else _SHORTEST)
    )
    return sorted(filter(None, values), key=len, reverse=True)


def redact(text: str) -> str:
    """The text without this process's own secrets, and without whatever is shaped like one."""
    for value in _own_secrets(len(os.environ)):
        text = text.replace(value, MASK)
    for shape in _SHAPES:
        text = shape.sub(MASK, text)
    text = _URL_PASSWORD.sub(_after_label, text)
    lower = text.lower()
    return _LABELLED.sub(_after_label, text) if any(word in lower for word in _LABELS) else text


def _after_label(found: re.Match[str]) -> str:
    return found[1] + MASK


def clip(text: str, length: int) -> str:
    """Redacted, then cut: a secret that has been cut in half would not be recognised."""
    text = redact(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"
