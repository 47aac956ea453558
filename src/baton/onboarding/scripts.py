"""Taking a shell script apart into its commands. It is a reading, and nothing is ever run."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

_COMMAND = re.compile(
    r"""\s*\#.* | (?: \$\{\{.*?\}\} | \$\([^)\n]*\) | "[^"]*" | '[^'\n]*' | \\. | >& | &>
    | (?<=\s)\#.* | [^;&|()\n] )+""",
    re.VERBOSE,
)
_HERE_DOCUMENT = re.compile(r"<<-?\s*['\"]?(\w+)['\"]?.*?\n\s*\1$", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"^((then|else|do|time|exec|[{!])(\s+|$))+")
_ASSIGNMENTS = re.compile(r"""^(\w+=("[^"]*"|'[^']*'|\$\{\{.*?\}\}|\$\([^)]*\)|\S)*(\s+|$))+""")
# What starts a program for you, as in `uv run pytest`, and says nothing about which.
_LAUNCHER = re.compile(
    r"""^( (uv|poetry|pdm|pipenv)\ run
           (\ --(with|extra|group|python|only-group)\ (\$\{\{.*?\}\}|\S+) | \ -\S+)*
         | (\S*/)?python[\d.]*\ -\w*m | coverage\ run(\ -[^m]\S*)*\ -m | uvx | xvfb-run(\ -a)?
         | (npx|bunx|(npm|pnpm|yarn)\ exec)(\ -\S+)* | cross-env | env | bundle\ exec )\ +
      | ^\S*\b(\.bin|venv/bin)/""",
    re.VERBOSE,
)
# Commands that arrange things, fetch tools or publish results, and check nothing.
_CHORE = re.compile(
    r"""( \[\[? | [.:}] | if | elif | else | fi | for | while | done | case | esac | set | export
        | source | cd | pushd | popd | echo | printf | exit | true | test | mkdir | rm | cp | mv
        | ln | ls | cat | pwd | chmod | touch | tee | sed | awk | grep | head | tail | tar | unzip
        | curl | wget | sleep | which | git(?!\ diff) | gh | sudo | apt(-get)? | apk | brew | choco
        | corepack | pipx | rustup | codecov | coveralls | \S+\ -*version
        | coverage\ (erase|xml|html|combine)
        | (uv\ )?pip3? | uv\ (sync|venv|python|tool\ install) | venv | poetry\ config
        | (poetry|pdm|pipenv|bundle|gem|go|cargo|npm|pnpm|yarn|bun)\ (install|i|ci|sync|fetch|get)
        | (poetry|pdm|uv|npm|pnpm|yarn|bun)\ add
        | go\ (mod\ download|env) | yarn(\ -\S+)*$ )(\s|$)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class ShellCommand:
    text: str
    # The file that has it, and the folder of the repository that it runs in.
    source: str
    folder: str = ""

    @property
    def bare(self) -> str:
        """From its program's name on, as in `pytest -q` for `A=b uv run python -m pytest -q`."""
        text, last = self.text, None
        while text != last:
            text, last = _LAUNCHER.sub("", _ASSIGNMENTS.sub("", text)), text
        return text

    @property
    def words(self) -> list[str]:
        text = re.sub(r"\$\{\{.*?\}\}", "$VALUE", self.bare)
        try:
            return shlex.split(text)
        except ValueError:
            return text.split()

    @property
    def is_chore(self) -> bool:
        return not self.bare or bool(_CHORE.match(self.bare))


def commands_in(script: str, source: str, folder: str = "") -> Iterator[ShellCommand]:
    for found in _COMMAND.findall(_HERE_DOCUMENT.sub("", script.replace("\\\n", " "))):
        text = _OPENING.sub("", " ".join(re.sub(r"(^|\s)#.*", "", found).split()))
        if moved := re.fullmatch(r"""cd ["']?([\w./-]+)["']?""", text):
            folder = joined(folder, moved[1])
        elif text:
            yield ShellCommand(text, source, folder)


def joined(folder: str, path: str) -> str:
    """A path from the repository's root, which itself is ""."""
    whole = posixpath.normpath(posixpath.join(folder, path))
    return "" if whole == "." else whole
