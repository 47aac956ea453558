"""Each acceptance criterion, with what Baton saw kept apart from what agents only say.

Nothing is matched by its meaning. A passage is about a criterion if it opens with the criterion's
words or its number. Baton's evidence is a command or a test that one of the two names exactly.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import Struct

from baton.model.jobs import TestOutcome
from baton.views.notes import AgentWords, Testimony

if TYPE_CHECKING:
    from baton.formats.account import Passage

_CODE = re.compile(r"`([^`\n]+)`")
# Outside backticks, only a name that cannot be a word of prose.
_IDENTIFIER = re.compile(r"\b(?=\w{0,200}[a-z0-9][A-Z_])\w++(?![./]\w)")
_TEST_NAME = re.compile(r"test_\w+|Test[A-Z]\w+")
_UNMET = re.compile(r"(?i)\b(not (fully |yet |been )?met|unmet|part(ial)?ly met)\b")
_TESTS_NAMED = 5


class CriterionReview(Struct, rename="camel", kw_only=True):
    """With nothing `seen` and nothing `said`, it has no evidence."""

    text: str
    # The tasks that were given it, word for word.
    tasks: list[str] = []
    # What Baton itself saw of the commands and tests that are named in it, or in `said`.
    seen: list[str] = []
    said: list[AgentWords] = []

    @property
    def is_bare(self) -> bool:
        return not (self.seen or self.said)

    @property
    def is_denied(self) -> bool:
        """Whether an agent says that it is not met."""
        return any(_UNMET.search(each.text.replace(self.text, "")) for each in self.said)


class Sightings:
    """The commands and tests that Baton has run, by the names that a text might give them."""

    def __init__(self, commands: Mapping[str, str], tests: Mapping[str, TestOutcome]) -> None:
        self._commands, self._tests = commands, tests
        self._all_names = "\n".join(tests)
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        for test in tests:
            self._named[_last_name(test)].append(test)

    def of(self, text: str) -> Iterator[str]:
        from baton.formats.markup import words

        spans = _CODE.findall(text)
        yield from (self._commands[each] for each in spans if each in self._commands)
        for cited in dict.fromkeys([*spans, *_IDENTIFIER.findall(_CODE.sub("", text))]):
            # Frameworks spell a test's file in their own ways, so only the words are compared.
            place = set(words(re.sub(r"\.\w+(?=::)", "", cited)).split())
            found = self._named.get(_last_name(cited), [])
            found = [test for test in found if place <= set(words(test).split())]
            # It may also be the name of a file or a class of tests.
            if self._tests and _TEST_NAME.fullmatch(cited) and cited not in self._all_names:
                yield f"the check ran NO test named `{cited}`"
            yield from islice(self._outcomes(found), _TESTS_NAMED)

    def _outcomes(self, tests: list[str]) -> Iterator[str]:
        """What did not pass comes first, case by case. The cases that pass are only counted."""
        for test in (each for each in tests if self._tests[each] != "passed"):
            verb = "FAILS" if self._tests[test] == "failed" else "is skipped"
            yield f"the test `{test}` {verb} on the result"
        passed = Counter(each.partition("[")[0] for each in tests if self._tests[each] == "passed")
        for test, cases in passed.items():
            yield f"the test `{test}` passes on the result" + f", in {cases} cases" * (cases > 1)


def _last_name(test: str) -> str:
    return test.partition("[")[0].rpartition("::")[2]


def passages_about(
    text: str, number: int | None, who: Testimony | None
) -> "list[tuple[Testimony, Passage]]":
    """`number` is its place in the list that the agent was asked to go through, if that holds."""
    from baton.formats.markup import words

    opening = words(text)

    def is_about(each: "Passage") -> bool:
        quotes = opening and f"{words(each.said)} ".startswith(f"{opening} ")
        return bool(quotes or (number and each.criterion == number))

    return [(who, each) for each in who.passages if is_about(each)] if who else []


def of_criterion(
    text: str, tasks: list[str], about: "list[tuple[Testimony, Passage]]", seen: Sightings | None
) -> CriterionReview:
    said = [who.says(passage.said) for who, passage in about]
    sources = [text, *(each.text for each in said)]
    sightings = [each for source in sources for each in seen.of(source)] if seen else []
    return CriterionReview(text=text, tasks=tasks, seen=[*dict.fromkeys(sightings)], said=said)
