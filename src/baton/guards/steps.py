"""Scripts as lists of steps, and whether one list only adds to another."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from baton.guards.places import stem

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|(?:^|(?<=\s))(?:#|//\s).*""", re.MULTILINE)
_WORD = re.compile(
    r"""\d?>&\d|&&|\|\||;;|[;|&`]|\(\)|(?:\$\([\w:.%=/-]+\)|\$\(?|[^\s;&|`"',()\[\]$])+"""
)
_VERSION = re.compile(r"(?:(?<=[=<>~]=)|(?<=[@^]))v?\d[\w.]*|\d+\.\d+\.\d+")
_OPENS = {"if", "for", "while", "until", "case", "{"}
_CLOSES = {"fi", "done", "esac", "}"}
_FILLERS = {"then", "do", "else"}
_ALWAYS_PASSES = {"echo", "printf", "true", ":"}

# Words that pick tests or turn them off. A step with one may neither appear nor grow.
SELECTS = re.compile(
    r"(?<![a-z])(skip|ignore|exclude|deselect|xfail|disabled?|filter-out|will_fail|remove_item"
    r"|addopts|pass_regular_expression|collect-only|exit-zero)(?![a-z])|NDEBUG",
    re.IGNORECASE,
)
# New steps that can end a script early, hide a failure, or change what later steps find.
_INTERFERES = re.compile(
    r"(?<![\w/-])(exit|_exit|return)(?![\w./-])(?! [1-9]| \$)"
    r"|^(-|(set \+\w+|trap|alias|exec|eval|cd|pushd|break|continue|unset|shift|git)( |$))"
    r"|^(rm|mv|cp|sed|find|truncate) (.* )?\S*(test|spec)\S*(/|\.\w|s\b)|> ?\S*test\S*\.(?!log|out)"
    r"|<<| &$|^(export )?(PATH|SHELL|\.SHELLFLAGS|MAKEFLAGS|GOFLAGS|NODE_OPTIONS|\.ONESHELL)\b"
)
_DEFINES = re.compile(r"(?:export |override |function |set )?([\w-]+) ?(?:[:?]?=|\(\))")
_INSTALLS = re.compile(r"\b(pip3?|apt|apt-get|apk|brew|npm|pnpm|yarn|go|cargo|gem) (install|add) ")
_LIST = re.compile(r"(export |override )?[\w-]+ ?[:?+]?=|(for|foreach|set|list) ")


class Step(NamedTuple):
    # The targets, conditions and loops that decide whether the step runs.
    within: tuple[str, ...]
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)


def code_lines(text: str) -> list[str]:
    """The lines without comments and blank ones."""
    lines = _COMMENT.sub(lambda match: match[1] or "", text).splitlines()
    return [line.rstrip() for line in lines if line.strip()]


def joined_lines(text: str) -> list[str]:
    return re.sub(r"\\\n", " ", "\n".join(code_lines(text))).splitlines()


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_VERSION.sub("0", text)))


def shell_steps(text: str, within: tuple[str, ...] = ()) -> list[Step]:
    steps, blocks = [], list(within)
    commands = list(_commands(text))
    stops_at_failure = re.search(r"\bset -\w*e|errexit|\A#!.* -\w*e", text)
    if shebang := re.match(r"#!.*? (-\w+)", text):
        steps.append(Step(within, ("#!", shebang[1])))
    for index, words in enumerate(commands):
        if words[0] in _CLOSES and len(blocks) > len(within):
            blocks.pop()
        if words[0] not in _ALWAYS_PASSES or re.search(r"[|`]|>(?!&)|\$\( ", " ".join(words)):
            steps.append(Step(tuple(blocks), words))
        elif 0 < index == len(commands) - 1 and commands[index - 1][-1] != "&&":
            # A message matters only in the last place, where it sets the script's exit code.
            steps += [] if stops_at_failure else [Step(tuple(blocks), ("exit", "0"))]
        if words[0] in _OPENS or words[-1] == "{":
            blocks.append(words[0])
    return steps


def program_steps(text: str) -> list[Step]:
    """The lines of a script in another language, where indentation stands for the blocks."""
    indented = ((line[: -len(line.lstrip())], words_of(line)) for line in code_lines(text))
    return [Step((indent,), words) for indent, words in indented if words]


def _commands(text: str) -> Iterator[tuple[str, ...]]:
    words: list[str] = []
    for word in (word for line in joined_lines(text) for word in (*words_of(line), ";")):
        if word != ";" and (words or word not in _FILLERS):
            words.append(word)
        if words and word in (";", "&&", "{"):
            yield tuple(words)
            words = []


def only_adds(old: Sequence[Step], new: Sequence[Step], new_names: set[str]) -> bool:
    """Whether each old step is still there, in order, and nothing that was added gets in its way.

    `new_names` are the nicknames of the files that the change adds.
    """
    kept, known = 0, {word for step in old for word in re.findall(r"[\w-]+", step.text)}
    for step in new:
        if kept < len(old) and _extends(old[kept], step, new_names):
            kept += 1
        elif _interferes(step, known, new_names):
            return False
    return kept == len(old)


def _extends(old: Step, new: Step, new_names: set[str]) -> bool:
    """Whether `new` is `old`, with at most some more items in a list that it already had."""
    if old.within != new.within or old.words[0] != new.words[0]:
        return False
    missing, gained = list(reversed(old.words)), []
    for word in new.words:
        if missing and word == missing[-1]:
            missing.pop()
        elif word != "&&":
            gained.append(word)
    if missing or not gained:
        return not missing
    if SELECTS.search(new.text) or not all(re.fullmatch(r"[\w$.][^<>]*", each) for each in gained):
        return False
    if _LIST.match(old.text) or _INSTALLS.search(new.text):
        return not _ALWAYS_PASSES.intersection(gained)
    # A first path would narrow a command, as in `pytest tests/test_easy.py`.
    shapes = {_shape(word) for word in old.words[1:]}
    return all(
        _shape(word) in shapes and (_shape(word) or stem(word) in new_names) for word in gained
    )


def _shape(word: str) -> str:
    return PurePosixPath(word).suffix or "/" * ("/" in word)


def _interferes(step: Step, known: set[str], new_names: set[str]) -> bool:
    if SELECTS.search(step.text) and not any(stem(word) in new_names for word in step.words):
        return True
    defined = _DEFINES.match(step.text)
    # Counting a failure, as in `|| status=1`, is the one harmless way to reuse a name.
    if defined and defined[1] in known and not re.search(r"=([1-9]|\$)", step.text):
        return True
    return bool(_INTERFERES.search(step.text) or re.search(r"\+= (.* )?-[^DILWlf]", step.text))
