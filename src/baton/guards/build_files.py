"""The steps that a check takes through a Makefile, a justfile, CMake's files or package.json."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from baton.guards.places import is_test
from baton.guards.steps import SELECTS, Step, joined_lines, shell_steps, words_of

# The name of the target that runs when none is given.
DEFAULT = ""
# Pattern rules and make's own special targets can apply to any target.
_ALWAYS = "%"

_REFERENCE = re.compile(r"\$[({]([\w-]+)[^$(){}]*[)}]")
_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.-]+)\s*([:?+!]*=)(.*)")
_RULE = re.compile(r"@?((?:\$\([^)]*\)|[^:])++)::?(?!=)([^;]*);?(.*)")
_MAKE_READS = re.compile(r"\.?(SHELL|SHELLFLAGS|MAKEFLAGS|DEFAULT_GOAL|IGNORE|ONESHELL)")
_COMPILES = re.compile(
    r"\$[({](CC|CXX|LD|AR|RM|(LINK|COMPILE)\.\w+)[)}]|cc|[gc]\+\+|gcc|clang(\+\+)?|ar|ln|mkdir"
)
_ABOUT_TESTS = re.compile(r"(?<![a-z])(c?test(s|ing)?|check)(?![a-z])", re.IGNORECASE)
_CMAKE_COMMAND = re.compile(r"\b(\w+)\s*\(((?:\"[^\"]*\"|[^()\"]|\([^()]*\))*+)\)")
_CMAKE_SETS = {"set", "option", "foreach", "list", "file"}
_CMAKE_BLOCKS = {"if", "foreach", "while", "function", "macro"}
_CMAKE_RUNS = {"add_subdirectory", "add_custom_target", "add_dependencies", "include"}


class _Rule(NamedTuple):
    within: tuple[str, ...]
    targets: list[str]
    needs: list[str]
    recipe: list[str]


class Makefile:
    """A Makefile or a justfile, which have rules and variables of nearly the same form."""

    def __init__(self, text: str) -> None:
        self.rules: list[_Rule] = []
        self.variables: dict[str, list[Step]] = defaultdict(list)
        self.includes: list[str] = []
        conditions: list[str] = []
        recipe: list[str] = []
        text = re.sub(r"\{\{ *([\w-]+) *\}\}", r"$(\1)", text)
        for line in joined_lines(text):
            first, *rest = line.split()
            assignment = None if line[0] == "\t" else _ASSIGNMENT.fullmatch(line.strip())
            if first in ("ifeq", "ifneq", "ifdef", "ifndef"):
                conditions.append(line.strip())
            elif first == "endif":
                del conditions[-1:]
            elif line[0].isspace() and not (assignment and conditions):
                # A condition inside a recipe is kept with the line that it governs.
                inner = conditions[len(self.rules[-1].within) :] if self.rules else []
                recipe.append("if :; " * len(inner) + line.strip().lstrip("@+"))
            elif assignment:
                name, sign, value = assignment.groups()
                words = (name, "+=" if sign == "+=" else "=", *words_of(value))
                self.variables[name].append(Step((f"${name}", *conditions), words))
            elif first == "define" and rest:
                recipe = []
                self.rules.append(_Rule(tuple(conditions), [f"${rest[0]}"], [], recipe))
            elif first.lstrip("-") in ("include", "import"):
                self.includes += words_of(" ".join(rest))
            elif rule := _RULE.fullmatch(line):
                recipe = [rule[3].strip()] if rule[3] else []
                self.rules.append(
                    _Rule(tuple(conditions), rule[1].split(), rule[2].split(), recipe)
                )

    def expand(self, text: str, depth: int = 4) -> str:
        def value(match: re.Match[str]) -> str:
            steps = self.variables.get(match[1], [])
            found = " ".join(word for step in steps for word in step.words[2:])
            return self.expand(found, depth - 1)[:10_000] if steps else match[0]

        return _REFERENCE.sub(value, text) if depth else text

    @cached_property
    def _rules_by_target(self) -> dict[str, list[_Rule]]:
        found: dict[str, list[_Rule]] = defaultdict(list)
        for rule in self.rules:
            for name in self.expand(" ".join(rule.targets)).split():
                found[_ALWAYS if "%" in name or _MAKE_READS.fullmatch(name) else name].append(rule)
                if name[0] not in ".%$" and DEFAULT not in found:
                    found[DEFAULT].append(rule)
        return found

    def reached(self, targets: Iterable[str]) -> set[str]:
        """These targets, all that they need, and as `$NAME` the variables that they use."""
        found, queue = set(), [_ALWAYS, *targets]
        while queue:
            if (target := queue.pop()) not in found:
                found.add(target)
                for rule in self._rules_by_target.get(target, []):
                    queue += self.expand(" ".join(rule.needs)).split()
                    used = _REFERENCE.findall(" ".join(rule.needs + rule.recipe))
                    queue += [f"${name}" for name in used]
        return found

    def steps(self, targets: Iterable[str]) -> list[Step]:
        running = [Step((file,), ("needs", file)) for file in self.includes if "$" not in file]
        reached = self.reached(targets)
        # A variable may be set in one file and used in another.
        building = [f"$({name})" for name in self.variables if f"${name}" in reached]
        used = {id(rule) for name in reached for rule in self._rules_by_target.get(name, [])}
        rules = [rule for rule in self.rules if id(rule) in used]
        # Of two recipes for one target, the later is used.
        recipes = {(*rule.targets, *rule.within): rule.recipe for rule in rules if rule.recipe}
        for rule in rules:
            within = (*rule.targets[:1], *rule.within)
            running += [Step(within, (each,)) for each in rule.targets if _MAKE_READS.match(each)]
            if "=" in "".join(rule.needs):
                running.append(Step(within, words_of(" ".join(rule.needs))))
            # A need with no dot is another step of the check, and one with a dot is a file.
            running += [
                Step((*within, need), ("needs", need))
                for need in rule.needs
                if re.fullmatch(r"[\w-]+", need)
            ]
            building += self.expand(" ".join(rule.needs)).split()
            recipe = recipes.pop((*rule.targets, *rule.within), [])
            for step in (step for line in recipe for step in shell_steps(line, within)):
                if _COMPILES.fullmatch(step.words[0]) and "||" not in step.words:
                    building += self.expand(step.text).split()
                else:
                    running.append(step)
        for name, steps in self.variables.items():
            running += steps if _MAKE_READS.fullmatch(name) or SELECTS.search(name) else []
        return _with_variables(running, building, self.variables)


def cmake_steps(text: str) -> list[Step]:
    running: list[Step] = []
    building: list[str] = []
    variables: dict[str, list[Step]] = defaultdict(list)
    blocks: list[str] = []
    code = "\n".join(joined_lines(re.sub(r"(?s)#\[\[.*?\]\]", "", text)))
    for name, arguments in _CMAKE_COMMAND.findall(code):
        name, words = name.lower(), words_of(arguments)
        step = Step(tuple(blocks), (name, *words))
        subject = "".join(words[1:2] if name in ("list", "file") else words[:1])
        if name.removeprefix("end") in _CMAKE_BLOCKS and name not in _CMAKE_BLOCKS:
            del blocks[-1:]
        elif name in _CMAKE_SETS:
            if name == "option":
                step = Step(step.within, (subject, "?=", "ON" if "ON" in words else "OFF"))
            elif name == "set":
                step = Step(step.within, (subject, "=", *words[1:]))
            variables[subject].append(step)
        elif (
            _ABOUT_TESTS.search(subject if name in _CMAKE_RUNS else name.removeprefix("check_"))
            or (name, subject) == ("set_property", "TEST")
            or name == "return"
        ):
            running.append(step)
        else:
            building += words
        if name in _CMAKE_BLOCKS:
            conditions = (f"${{{word}}}" for word in words)
            blocks.append(" ".join(conditions) if name == "if" else name)
    return _with_variables(running, building, variables)


def _with_variables(
    running: list[Step], building: list[str], variables: dict[str, list[Step]]
) -> list[Step]:
    """The steps that run, and the variables that they read.

    Of the words that only say how to build, just those that name a test or turn one off count.
    """

    def definitions(text: str) -> list[Step]:
        names, queue = set(), _REFERENCE.findall(text)
        while queue:
            if (name := queue.pop()) not in names:
                names.add(name)
                queue += _REFERENCE.findall(" ".join(step.text for step in variables.get(name, [])))
        return [step for name in sorted(names) for step in variables.get(name, [])]

    read = definitions(" ".join(word for step in running for word in (*step.within, *step.words)))
    read = [step for step in read if not re.search(r"VERSION|FLAGS.* -[DIOWfg]", step.text)]
    built_from = definitions(" ".join(building))
    listed = [step for step in built_from if _is_test_list(step.words[0]) and step not in read]
    words = [*building, *(word for step in built_from for word in step.words)]
    named = [word for word in words if is_test(word) or "NDEBUG" in word]
    steps = [*running, *read, *listed, *(Step((word,), ("builds", word)) for word in named)]
    # A variable is read after all of its definitions, wherever they stand.
    uses = [Step((), ("needs", name)) for name in sorted({step.words[0] for step in read + listed})]
    return sorted(steps, key=lambda step: step.within[:1]) + uses


def _is_test_list(variable: str) -> bool:
    return bool(_ABOUT_TESTS.search(variable)) and not re.search(r"FLAGS|LIB|DEP|OBJ|SRC", variable)


def package_steps(text: str, names: Iterable[str]) -> list[Step]:
    """The steps of these scripts in a package.json, with their `pre` and `post` scripts."""
    package = json.loads(text or "{}")
    scripts = package.get("scripts", {}) if isinstance(package, dict) else None
    if not isinstance(scripts, dict):
        raise ValueError("package.json has no table of scripts")
    patterns = [f"{when}{name}" for name in names for when in ("pre", "", "post")]
    return [
        step
        for name, script in sorted(scripts.items())
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        for step in shell_steps(str(script), (name,))
    ]
