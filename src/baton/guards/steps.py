"""Scripts as lists of steps, and whether one list only adds to another."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from baton.formats.scripts import code_lines, joined_lines
from baton.guards.places import is_test, stem

_WORD = re.compile(
    r"""\d?>&\d|&&|\|\||;;|[;|&`]|\(\)|(?:\$\([\w:.%=/-]+\)|\$\(?|[^\s;&|`"',()\[\]$])+"""
)
_VERSION = re.compile(r"(?:(?<=[=<>~]=)|(?<=[@^]))v?\d[\w.]*|\d+\.\d+\.\d+")
_OPENS = {"if", "for", "while", "until", "case", "{"}
_CLOSES = {"fi", "done", "esac", "}"}
_FILLERS = {"then", "do", "else"}
_ALWAYS_PASSES = {"echo", "printf", "true", ":"}
_RARELY_FAILS = _ALWAYS_PASSES | {"rm", "ls", "cat", "date", "sleep", "touch"}

# Options, keywords and variables that pick tests or turn them off.
SELECTS = re.compile(
    r"(?<![a-z])(skip|ignore|exclude|deselect|xfail|disabled?|filter-out|will_fail|remove_item"
    r"|addopts|pass_regular_expression|collect-only|exit-zero)(?![a-z])|NDEBUG",
    re.IGNORECASE,
)
# Steps that end a script early, hide a failure, or change how later steps run.
_HIDES_FAILURE = re.compile(
    r"(?<![\w./-])_?(exit|return)(?![\w./-])(?! [1-9$])|sys\.exit(?! [1-9])|os\._exit"
    r"|^(-|: <<|(set \+\w+|trap|alias|exec|eval|break|continue|unset|shift)( |$))"
    r"|^(?!rm ).*\|\| (true|:)( &&)?$| &$|\+= (.* )?-[^DILWlf]"
    r"|^(export )?(PATH|SHELL|MAKEFLAGS|GOFLAGS|NODE_OPTIONS|\.SHELLFLAGS|\.ONESHELL)\b"
)
_REWRITES_FILES = re.compile(r"^(rm|mv|sed -i\S*|truncate|git (checkout|restore)) |> ?(?!&)")
_DEFINES = re.compile(r"(?:export |override |function |def )?([\w-]+) ?(?:[:?]?=|\(\))")
_INSTALLS = re.compile(r"\b(pip3?|apt|apt-get|apk|brew|npm|pnpm|yarn|go|cargo|gem) (install|add) ")
_LIST = re.compile(r"(export |override )?[\w-]+ ?[:?+]?=|(for|foreach|set|list) ")


class Step(NamedTuple):
    # The targets, conditions and loops that decide whether the step runs.
    within: tuple[str, ...]
    words: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(self.words)


def words_of(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_VERSION.sub("0", text)))


def shell_steps(text: str, within: tuple[str, ...] = ()) -> list[Step]:
    steps, blocks = [], list(within)
    commands = list(_commands(text))
    stops_at_failure = re.search(r"\bset -\w*e|errexit|\A#!.* -\w*e", text)
    if shebang := re.match(r"#!.*? (-\w+)", text):
        steps.append(Step(within, ("#!", shebang[1])))
    for words in commands:
        if words[0] in _CLOSES and len(blocks) > len(within):
            blocks.pop()
        if words[0] not in _ALWAYS_PASSES or re.search(r"[|`<]|>(?!&)|\$\( ", " ".join(words)):
            steps.append(Step(tuple(blocks), words))
        if words[0] in _OPENS or words[-1] == "{":
            blocks.append(words[0])
    # The last command sets the exit code, so a message there hides the failure before it.
    if len(commands) > 1 and commands[-1][0] in _RARELY_FAILS and not stops_at_failure:
        is_handled = {"&&", "exit", *_CLOSES}.intersection(commands[-2])
        steps += [] if is_handled or "|" in commands[-1] else [Step(within, ("exit", "0"))]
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
    kept, changed_folder = 0, False
    for step in new:
        is_old = kept < len(old) and _extends(old[kept], step, new_names)
        if changed_folder if is_old else _interferes(step, old[kept:], new_names):
            return False
        kept += is_old
        changed_folder = not is_old and step.words[0] in ("cd", "pushd")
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
    if not all(re.fullmatch(r"[\w$.][^<>]*", each) for each in gained):
        return False
    if _selects(new) and not new_names.issuperset(map(stem, gained)):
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


def _selects(step: Step) -> bool:
    """A test's own name, such as `test_skip_spaces`, selects nothing."""
    name = step.words[:1] if "=" in step.text else ()
    keywords = (word for word in step.words if word[0] in "-$" or word.isupper())
    return any(map(SELECTS.search, (*name, *keywords)))


def _interferes(step: Step, later: Sequence[Step], new_names: set[str]) -> bool:
    """Whether a new step may keep the old ones from running, or from failing."""
    if _HIDES_FAILURE.search(step.text):
        return True
    if defined := _DEFINES.match(step.text):
        uses = re.compile(rf"(?<![\w-]){defined[1]}(?![\w-])")
        # Adding to a variable is harmless, and so is noting a failure, as in `status=1`.
        is_harmless = uses.search(step.text, defined.end()) or re.search(r"=[1-9$]", step.text)
        if not is_harmless and any(uses.search(each.text) for each in later):
            return True
    others = [word.lstrip(">") for word in step.words if stem(word) not in new_names]
    if rewrites := _REWRITES_FILES.search(step.text):
        files = others if rewrites[1] else re.findall(r"> ?(\S+)", " ".join(step.words))
        if later and any(is_test(file) and file in others for file in files):
            return True
    return _selects(step) and len(others) == len(step.words)
