"""The rules and variables of a Makefile or a justfile, which have nearly the same form."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from baton.formats.scripts import joined_lines

# Stands for the target that runs when none is given.
DEFAULT = ""
REFERENCE = re.compile(r"\$[({]([\w-]+)[^$(){}]*[)}]")

_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)*([\w.-]+)\s*([:?+!]*=)(.*)")
_RULE = re.compile(r"@?((?:\$\([^)]*\)|[^:])++)::?(?!=)([^;]*);?(.*)")
_DEEPEST_REFERENCE = 4
_LONGEST_VALUE = 10_000


class RecipeLine(NamedTuple):
    text: str
    # How many conditions inside the recipe govern it.
    depth: int = 0


class Rule(NamedTuple):
    conditions: tuple[str, ...]
    # A `define NAME` block is a rule for the target `$NAME`.
    targets: list[str]
    needs: list[str]
    recipe: list[RecipeLine]


class Assignment(NamedTuple):
    conditions: tuple[str, ...]
    name: str
    appends: bool
    value: str


class Makefile:
    """Conditions are not evaluated, so it has what stands in every branch of them."""

    def __init__(self, text: str) -> None:
        self.rules: list[Rule] = []
        self.assignments: list[Assignment] = []
        # What follows each `include`.
        self.includes: list[str] = []
        conditions: list[str] = []
        recipe: list[RecipeLine] = []
        text = re.sub(r"\{\{ *([\w-]+) *\}\}", r"$(\1)", text)
        for line in joined_lines(text):
            first, *rest = line.split()
            assignment = None if line[0] == "\t" else _ASSIGNMENT.fullmatch(line.strip())
            if first in ("ifeq", "ifneq", "ifdef", "ifndef"):
                conditions.append(line.strip())
            elif first == "endif":
                del conditions[-1:]
            elif line[0].isspace() and not (assignment and conditions):
                inner = conditions[len(self.rules[-1].conditions) :] if self.rules else []
                recipe.append(RecipeLine(line.strip().lstrip("@+"), len(inner)))
            elif assignment:
                name, sign, value = assignment.groups()
                self.assignments.append(
                    Assignment(tuple(conditions), name, sign == "+=", value.strip())
                )
            elif first == "define" and rest:
                recipe = []
                self.rules.append(Rule(tuple(conditions), [f"${rest[0]}"], [], recipe))
            elif first.lstrip("-") in ("include", "import"):
                self.includes.append(" ".join(rest))
            elif rule := _RULE.fullmatch(line):
                recipe = [RecipeLine(rule[3].strip())] if rule[3] else []
                self.rules.append(Rule(tuple(conditions), rule[1].split(), rule[2].split(), recipe))

    @cached_property
    def values(self) -> dict[str, str]:
        """Each variable as its last assignment leaves it."""
        values: dict[str, str] = {}
        for each in self.assignments:
            before = values.get(each.name, "") if each.appends else ""
            values[each.name] = f"{before} {each.value}".strip()[:_LONGEST_VALUE]
        return values

    def rules_by_target(self, values: Mapping[str, str]) -> dict[str, list[Rule]]:
        found: dict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            for name in expand(" ".join(rule.targets), values).split():
                found[name].append(rule)
                if name[0] not in ".%$" and DEFAULT not in found:
                    found[DEFAULT].append(rule)
        return dict(found)


def expand(text: str, values: Mapping[str, str]) -> str:
    """The text with these variables filled in. A reference to any other stays as it is."""

    @cache
    def filled(part: str, depth: int) -> str:
        def value(match: re.Match[str]) -> str:
            known = match[1] in values
            return filled(values[match[1]], depth - 1)[:_LONGEST_VALUE] if known else match[0]

        return REFERENCE.sub(value, part) if depth else part

    return filled(text, _DEEPEST_REFERENCE)
