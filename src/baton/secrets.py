"""Finding secrets in text, and taking them out of it. Everything here takes linear time.

There are three degrees of suspicion, because a false alarm has three different costs:

    keys_in   names only what is surely a key, so it can be a reason to refuse work
    mask      hides known values and whatever is shaped like a key, in text that agents will read
    redact    also hides what merely follows a word like "password", in text that leaves the machine

No pattern takes out a quote or half of an escape, so JSON stays JSON.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import NamedTuple

MASK = "[redacted]"

# The tokens that Baton itself uses. No agent or command is ever given them.
SECRET_VARIABLES = (
    "BATON_UI_TOKEN",
    "FORGEJO_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "SLACK_APP_TOKEN",
    "SLACK_BOT_TOKEN",
    "TEMPORAL_API_KEY",
)


class Secret(NamedTuple):
    """`name` is safe to show: a kind of key, or the variable or setting that holds the value."""

    name: str
    value: str


_remembered: set[Secret] = set()
_public: set[str] = set()


class _Shape(NamedTuple):
    """A kind of key: how it starts, what may follow, and what follows in a real one."""

    kind: str
    start: str
    likely: str
    # None for kinds that are often published on purpose, or as test data.
    exact: str | None


# What lies between the lines of a private key. An agent's tools may have numbered them.
_GAP = r"(?:\s|\\[nrt]|\d{1,5}(?:\t|\\t))*+"
_PEM_HEAD = rf"[ A-Z]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?:{_GAP}[\w-]{{8,9}}: [\w,-]++)*+"
_PEM_LINES = rf"(?:{_GAP}[\w+/=]{{16,}}+)++"
_PEM_END = r"(?:[\w+/=\s]|\\[nr]){0,80}+-+END[ A-Z]++-+"
_SHAPES = (
    _Shape("a Slack token", "xox", r"[a-z]-[\w.-]{10,}", r"[abeprs]-\d+-[\w-]{30,}\.?"),
    _Shape("a Slack token", "xapp-", r"\d-[\w-]{10,}", r"\d-\w+-\d+-\w{32,}"),
    _Shape("a Slack webhook", "hooks.slack.com/services/", r"[\w/]+", r"T\w+/B\w+/\w{24}"),
    _Shape("a GitHub token", "gh", r"[pousr]_[A-Za-z0-9]{20,}", r"._\w{36,}"),
    _Shape("a GitHub token", "github_pat_", r"\w{20,}", r"\w{82}"),
    _Shape("a GitLab token", "glpat-", r"[\w-]{20,}", r"(?=.*[A-Z]).*"),
    _Shape("an Anthropic key", "sk-ant-", r"[\w-]{16,}", r"[a-z]+\d\d-.{80,}"),
    _Shape(
        "an OpenAI key",
        "sk-",
        r"(?=[\w-]{0,80}[A-Z]|proj-|or-v1-|[a-z0-9]{32})[\w-]{20,}",
        r"(?:proj|svcacct|admin)-(?=.*[A-Z]).{40,}|[A-Za-z0-9]{48}",
    ),
    _Shape("a Stripe key", "sk_live_", r"\w{16,}", r"[A-Za-z0-9]{24,}"),
    _Shape("an AWS access key", "AKIA", r"[0-9A-Z]{16,}", r"[A-Z2-7]{16}"),
    _Shape("an AWS access key", "ASIA", r"[0-9A-Z]{16,}", r"(?=.*\d)[A-Z2-7]{16}"),
    _Shape("a Google API key", "AIza", r"[\w-]{35,}", r"Sy.{33}"),
    _Shape("an npm token", "npm_", r"[A-Za-z0-9]{36,}", r".{36}"),
    _Shape("a PyPI token", "pypi-AgE", r"[\w-]{50,}", r".{100,}"),
    _Shape("a Hugging Face token", "hf_", r"[A-Za-z0-9]{30,}", r"(?=.*[A-Z]).{34}"),
    _Shape("a JSON web token", "eyJ", r"[\w-]{8,400}+\.eyJ[\w-]{8,}+\.[\w-]{8,}", None),
    _Shape(
        "a private key",
        "-----BEGIN",
        rf"{_PEM_HEAD}(?:{_PEM_LINES}(?:{_PEM_END})?|{_PEM_END})",
        r"(?s)(?=.*[\w+/]{60}).*END[ A-Z]+-+",
    ),
)
# What people write in place of a key. Random text has next to no chance of holding one of these.
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|placeholder|change.?(me|this)|your[_-]|xxxxx|000000|123456|abcdef",
    re.IGNORECASE,
)

_SECRET_NAME = re.compile(
    r"(TOKEN|_KEY|APIKEY|_PASS|PASSPHRASE|_PAT|_PWD|_AUTH)$"
    r"|(SECRET|PASSWORD|PASSWD)(?!.*_(FILE|PATH|DIR|URL|NAME|ID)$)"
)
_PUBLIC_NAME = re.compile(r"PUBLIC|PUBLISHABLE|^GPG_KEY$")
_TOKEN = re.compile(r"(?=\D*\d)(?=[^a-zA-Z]*[a-zA-Z])(?=.*?[A-Za-z0-9]{16})[\w+=-]{16,400}")
_PATH = re.compile(r"[~.]{0,2}/([a-z._-]+|Users)(/|$)")
# A shorter value, such as "postgres", is more likely to be met as a word than as a secret.
_SHORTEST = 12
# A setting in a file of any common format: .env, .npmrc, JSON, TOML or YAML.
_SETTING = re.compile(
    r"""(?<![\w-])([\w-]{1,100}+)["']?[ \t]*+[:=][ \t]*+"""
    r"""(?:"((?:[^"\\\n]|\\.)*+)"|'([^'\n]*+)'|([^\s,]++))"""
)
# In a .env file, a value with no quotes goes on to the end of its line, spaces and commas included.
_WHOLE_LINE = re.compile(r"""^(?:export )?([A-Z\d_]{1,100}+)=([^\s"'#][^\r\n#]*+)""", re.MULTILINE)
_URL_PASSWORD = re.compile(r"""(://[^\s/:@"\\]{0,200}+:)([^\s/@"\\]{1,400}+)(?=@)""")
_LABELS = ("token", "secret", "passw", "key", "bearer")
_LABELLED = re.compile(
    r"""( (?:token|secret|password|passwd|(?:api|access|secret)[_-]?key)
          (?: (?: = | (?:\\?["'])?\ ?[:=]\ ?\\?["'] ) (?=[\w+/.~!@#$%^&*-]{6})
            | :\ ?(?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{8}) )
        | Bearer\ (?=[\w+/.~-]{0,80}\d)(?=[\w+/.~-]{12}) )
    [^\s"'\\]+""",
    re.VERBOSE | re.IGNORECASE,
)


def _pattern(shape: _Shape) -> re.Pattern[str]:
    """A key must begin a word, which in JSON may come straight after an escaped line break."""
    start = re.escape(shape.start)
    return re.compile(rf"{start}(?:(?<![\w\\]{start})|(?<=\\[nrt]{start}))({shape.likely})")


def _shapes_in(text: str) -> Iterator[_Shape]:
    """A plain search is many times faster than a pattern, and most text has no key."""
    return (shape for shape in _SHAPES if shape.start in text)


def keys_in(text: str) -> Iterator[Secret]:
    """The keys of well-known kinds. Examples, and text that only resembles a key, are left out."""
    for shape in _shapes_in(text):
        for found in _pattern(shape).finditer(text):
            if _is_sure(shape, found):
                yield Secret(shape.kind, found[0])


def _is_sure(shape: _Shape, found: re.Match[str]) -> bool:
    looks_random = len(set(found[1])) >= 8 and not _PLACEHOLDER.search(found[1])
    return bool(looks_random and shape.exact and re.fullmatch(shape.exact, found[1]))


def variable_secrets(variables: Mapping[str, str]) -> list[Secret]:
    """The values of the variables that are named like secrets, and the passwords in any URLs."""
    return [secret for name, value in variables.items() for secret in _secrets_of(name, value)]


def file_secrets(text: str) -> list[Secret]:
    """What looks secret in a file of settings, such as .env. Ports, hosts and flags do not."""
    found = list(keys_in(text))
    for name, *values in _SETTING.findall(text):
        value = "".join(values)
        # A long value that looks generated is a secret under any name but a public one.
        is_token = _TOKEN.fullmatch(value) and not _PUBLIC_NAME.search(name.upper())
        found += _secrets_of(name, value) or ([Secret(name, value)] if is_token else [])
    for name, value in _WHOLE_LINE.findall(text):
        found += _secrets_of(name, value)
    if re.fullmatch(r"[\w+/=-]{32,}+", text.strip()):
        found.append(Secret("a key file", text.strip()))
    return [each for each in dict.fromkeys(found) if not _PLACEHOLDER.match(each.value)]


def holds_secret(name: str, value: str) -> bool:
    """Whether a variable is named like a secret, or has a key or a password of any length."""
    return bool(_secrets_of(name, value, shortest=1) or any(keys_in(value)))


def _secrets_of(name: str, value: str, shortest: int = _SHORTEST) -> list[Secret]:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).upper()
    if _SECRET_NAME.search(words) and not (_PUBLIC_NAME.search(words) or _PATH.match(value)):
        values = [value.strip()]
    else:
        values = [found[2] for found in _URL_PASSWORD.finditer(value)]
    shortest = min(6, shortest) if name in SECRET_VARIABLES else shortest
    # A value such as `${OTHER}` only refers to another variable.
    return [Secret(name, each) for each in values if len(each) >= shortest and each[:2] != "${"]


@lru_cache(1)
def _own_secrets(_variable_count: int) -> list[Secret]:
    """Those of this process. The argument is there so that a new variable ends the cache."""
    return variable_secrets(os.environ)


def remember(secrets: Iterable[Secret]) -> None:
    """Have every later `mask` in this process hide these too."""
    _remembered.update(secrets)


def exempt(names: Iterable[str]) -> None:
    """Have every later `mask` in this process leave a known value that is part of one of these."""
    _public.update(names)


def mask(text: str, known: Iterable[Secret] = (), *, examples: bool = True) -> str:
    """The text without this process's secrets, the `known` ones, or anything shaped like a key.

    With `examples` false, a shape is hidden only if it is surely a key.
    """
    secrets = (*_own_secrets(len(os.environ)), *_remembered, *known)
    values = {each.value for each in secrets if each.value in text}
    values = {value for value in values if not any(value in name for name in _public)}
    # The longest goes first, since one value may hold another.
    for value in sorted(values, key=len, reverse=True):
        text = text.replace(value, MASK)
    for shape in _shapes_in(text):
        text = _pattern(shape).sub(MASK if examples else partial(_mask_if_sure, shape), text)
    return text


def _mask_if_sure(shape: _Shape, found: re.Match[str]) -> str:
    return MASK if _is_sure(shape, found) else found[0]


def redact(text: str) -> str:
    """The text masked, and without passwords in URLs or values after names like `token=`."""
    text = _URL_PASSWORD.sub(_after_label, mask(text))
    lower = text.lower()
    return _LABELLED.sub(_after_label, text) if any(word in lower for word in _LABELS) else text


def _after_label(found: re.Match[str]) -> str:
    return found[1] + MASK


def masked_end(text: str, length: int) -> str:
    """Masked, then cut: a key that has lost its start would not be recognised."""
    return mask(text)[-length:]


def clip(text: str, length: int) -> str:
    """Redacted, then cut: a secret that has been cut in half would not be recognised."""
    text = redact(text)
    return text if len(text) <= length else f"{text[: length - 1]}…"
