"""The steps that a check takes through a Makefile, a justfile, CMake's files or package.json."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from baton.formats.makefile import REFERENCE, Makefile, Rule, expand
from baton.formats.scripts import joined_lines, with_pre_and_post
from baton.guards.places import is_test
from baton.guards.steps import SELECTS, Step, shell_steps, words_of

# Pattern rules and make's own special targets can apply to any target.
_ALWAYS = "%"

_MAKE_READS = re.compile(r"\.?(SHELL|SHELLFLAGS|MAKEFLAGS|DEFAULT_GOAL|IGNORE|ONESHELL)")
_COMPILES = re.compile(
    r"\$[({](CC|CXX|LD|AR|RM|(LINK|COMPILE)\.\w+)[)}]|cc|[gc]\+\+|gcc|clang(\+\+)?|ar|ln|mkdir"
)
_ABOUT_TESTS = re.compile(r"(?<![a-z])(c?test(s|ing)?|check)(?![a-z])", re.IGNORECASE)
_CMAKE_COMMAND = re.compile(r"\b(\w+)\s*\(((?:\"[^\"]*\"|[^()\"]|\([^()]*\))*+)\)")
_CMAKE_SETS = {"set", "option", "foreach", "list", "file"}
_CMAKE_BLOCKS = {"if", "foreach", "while", "function", "macro"}
_CMAKE_RUNS = {"add_subdirectory", "add_custom_target", "add_dependencies", "include"}


class MakeSteps:
    """What running some targets of a Makefile or a justfile comes to."""

    def __init__(self, text: str) -> None:
        makefile = Makefile(text)
        self._rules = makefile.rules
        self.includes = [word for line in makefile.includes for word in words_of(line)]
        self.variables: dict[str, list[Step]] = defaultdict(list)
        for each in makefile.assignments:
            words = (each.name, "+=" if each.appends else "=", *words_of(each.value))
            self.variables[each.name].append(Step((f"${each.name}", *each.conditions), words))
        # Any of a variable's assignments may be the one in force, so it stands for them all.
        self._values = {
            name: " ".join(word for step in steps for word in step.words[2:])
            for name, steps in self.variables.items()
        }
        self._rules_by_target: dict[str, list[Rule]] = defaultdict(list)
        for name, rules in makefile.rules_by_target(self._values).items():
            is_general = "%" in name or _MAKE_READS.fullmatch(name)
            self._rules_by_target[_ALWAYS if is_general else name] += rules

    def expand(self, text: str) -> str:
        return expand(text, self._values)

    def reached(self, targets: Iterable[str]) -> set[str]:
        """These targets, all that they need, and as `$NAME` the variables that they use."""
        found, queue = set(), [_ALWAYS, *targets]
        while queue:
            if (target := queue.pop()) not in found:
                found.add(target)
                for rule in self._rules_by_target.get(target, []):
                    queue += self.expand(" ".join(rule.needs)).split()
                    used = REFERENCE.findall(" ".join(rule.needs + _recipe(rule)))
                    queue += [f"${name}" for name in used]
        return found

    def steps(self, targets: Iterable[str]) -> list[Step]:
        running = [Step((file,), ("needs", file)) for file in self.includes if "$" not in file]
        reached = self.reached(targets)
        # A variable may be set in one file and used in another.
        building = [f"$({name})" for name in self.variables if f"${name}" in reached]
        used = {id(rule) for name in reached for rule in self._rules_by_target.get(name, [])}
        rules = [rule for rule in self._rules if id(rule) in used]
        # Of two recipes for one target, the later is used.
        recipes = {
            (*rule.targets, *rule.conditions): _recipe(rule) for rule in rules if rule.recipe
        }
        for rule in rules:
            within = (*rule.targets[:1], *rule.conditions)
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
            recipe = recipes.pop((*rule.targets, *rule.conditions), [])
            for step in (step for line in recipe for step in shell_steps(line, within)):
                if _COMPILES.fullmatch(step.words[0]) and "||" not in step.words:
                    building += self.expand(step.text).split()
                else:
                    running.append(step)
        for name, steps in self.variables.items():
            running += steps if _MAKE_READS.fullmatch(name) or SELECTS.search(name) else []
        return _with_variables(running, building, self.variables)


def _recipe(rule: Rule) -> list[str]:
    """Each condition inside the recipe is written as the shell's, on the lines that it governs."""
    return ["if :; " * line.depth + line.text for line in rule.recipe]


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
        names, queue = set(), REFERENCE.findall(text)
        while queue:
            if (name := queue.pop()) not in names:
                names.add(name)
                queue += REFERENCE.findall(" ".join(step.text for step in variables.get(name, [])))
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
    patterns = [pattern for name in names for pattern in with_pre_and_post(name)]
    return [
        step
        for name, script in sorted(scripts.items())
        if any(fnmatchcase(name, pattern) for pattern in patterns)
        for step in shell_steps(str(script), (name,))
    ]
