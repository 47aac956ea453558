"""Taking secrets out of text that leaves the run: for Slack, GitHub or the state branch.

No pattern reaches past a quote or a backslash, so JSON stays JSON.
"""

import os
import re

from baton.runners.environment import SECRET_VARIABLES

MASK = "[redacted]"

_SECRET_NAME = re.compile(r"(TOKEN|SECRET|PASSWORD|_KEY)$")
# A shorter value, such as "postgres", is more likely to be met as a word than as a secret.
_SHORTEST = 12
_SHAPES = re.compile(
    r"""\b(?: xox[a-z]-[\w.-]{10,} | xapp-\d-[\w-]{10,}
        | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
        | sk-(?=[\w-]{0,80}[A-Z]|(?:ant|proj)-|[a-z0-9]{32})[\w-]{20,} | [rs]k_live_\w{16,}
        | A[KS]IA[0-9A-Z]{16} | AIza[\w-]{35} | npm_[A-Za-z0-9]{36} | hf_[A-Za-z0-9]{30,}
        | eyJ[\w-]{8,400}\.eyJ[\w-]{8,}\.[\w-]{8,}
        | hooks\.slack\.com/services/[\w/]+ )
    | -----BEGIN[ A-Z]{0,20}PRIVATE\ KEY-----(?:[\w+/=\s]|\\[nr])*(?:-----END[ A-Z]+-----)?""",
    re.VERBOSE,
)
_LABELLED = re.compile(
    r"""( (?:token|secret|password|passwd|(?:api|access|secret)[_-]?key)
          (?: =["']?(?=[\w+/.~!@#$%^&*-]{6}) | :\ ?(?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{8}) )
        | \bBearer\ (?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{12})
        | ://[^\s/:@"\\]{1,200}:(?=[^\s/@"\\]{1,400}@) )
    (?: (?<=:)[^\s/@"\\]+(?=@) | [^\s"'\\]+ )""",
    re.VERBOSE | re.IGNORECASE,
)


def redact(text: str) -> str:
    """The text without this process's own secrets, and without whatever is shaped like one."""
    for name, value in os.environ.items():
        shortest = 6 if name in SECRET_VARIABLES else _SHORTEST
        if _SECRET_NAME.search(name) and len(value := value.strip()) >= shortest:
            text = text.replace(value, MASK)
    return _LABELLED.sub(rf"\1{MASK}", _SHAPES.sub(MASK, text))


def clip(text: str, length: int) -> str:
    """Redacted, then cut: a secret that has been cut in half would not be recognised."""
    text = redact(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"
