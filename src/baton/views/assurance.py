"""Who vouches for a task's work: Baton, a verifier, or only its author.

They use the same words, such as `unit-test-verified`, so no front shows one without its source.
"""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from baton.model.replies import BAD_NEWS, Verification
from baton.model.state import State
from baton.model.task import GroupPart, Task, VerifierPart

# The plugin's state.json does not say where a value came from, or which commit it is about.
Source = Literal["verifier", "author", "imported"]

_COMMAND_LENGTH = 60
_HEADINGS = {
    "verifier": "Verifier found",
    "author": "Author claims",
    "imported": "Imported, source unknown",
}


class Statement(Struct, omit_defaults=True):
    """What one agent has said of how the work was verified."""

    by: Source
    # The name of the task whose agent said it.
    task: str
    verification: Verification
    overruled: bool = False
    # The work, or what is asked of it, has changed since.
    outdated: bool = False

    @property
    def confirms(self) -> bool:
        """Whether it is a verifier's word that the work, as it is now, is right."""
        return self.by == "verifier" and self.verification not in BAD_NEWS and not self.outdated

    def __str__(self) -> str:
        if self.by == "author":
            return f"author claims {self.verification}"
        said = f"verifier {self.task} found {self.verification}"
        if self.by == "imported":
            said = f"imported as {self.verification}, source unknown"
        return said + " on earlier work" * self.outdated + ", overruled" * self.overruled


class Assurance(Struct):
    # The commands that Baton ran on the task's present commit, and saw pass.
    passed: list[str]
    # The verdicts on that commit, and then its author's claim.
    statements: list[Statement]

    @property
    def decisive(self) -> Statement | None:
        """The statement that counts: any failure, or else the last verdict, or else the claim."""
        verdicts = [each for each in self.statements if each.by != "author"]
        failures = [each for each in verdicts if each.verification == "verifier-failed"]
        return next(reversed(failures or verdicts or self.statements), None)

    def by_source(self) -> list[tuple[str, str]]:
        """What Baton ran, what verifiers found and what is only claimed, each with a heading."""
        rows = {"Baton saw pass": [f"`{_shown(command)}`" for command in self.passed]}
        for each in self.statements:
            who = f" by {each.task}" * (each.by == "verifier")
            doubts = " on earlier work" * each.outdated + ", overruled" * each.overruled
            rows.setdefault(_HEADINGS[each.by], []).append(f"{each.verification}{who}{doubts}")
        return [(heading, "; ".join(said)) for heading, said in rows.items() if said]

    def __str__(self) -> str:
        shown = "`, `".join(map(_shown, self.passed))
        ran = [f"Baton saw `{shown}` pass"] if shown else []
        return "; ".join([*ran, *dict.fromkeys(map(str, self.statements))])


@lru_cache
def _shown(command: str) -> str:
    from baton.secrets import clip  # Its patterns take a while to compile.

    return clip(" ".join(command.split()), _COMMAND_LENGTH)


def of_task(state: State, task: Task) -> Assurance:
    if isinstance(task.part, VerifierPart):
        return Assurance(
            [], _verdict(state, task, state.target(task) if task.spec.verifies else None)
        )
    verifiers = (each for each in state.verifiers(task) if not each.as_verifier.judges_tests_of)
    current = [each for each in verifiers if each.as_verifier.subject == task.commit]
    verdicts = [said for each in current for said in _verdict(state, each, task)]
    passed = [command for command, commit in task.gating.passed.items() if commit == task.commit]
    # An imported value may be an old copy of a verdict, so a verifier's own word replaces it.
    return Assurance(passed, verdicts + ([] if verdicts and _is_imported(task) else _claim(task)))


def verification(state: State, task: Task) -> Verification | None:
    """The single value that state.json has room for. It is for programs, as it names no source."""
    said = of_task(state, task).decisive
    return said.verification if said else None


def _is_imported(task: Task) -> bool:
    """Whether its only turn is the one that stands for the plugin's."""
    return task.imported is not None and task.turns <= 1


def _claim(task: Task) -> list[Statement]:
    """The root planner has no work of its own. What stands for the run is the check."""
    handoff = task.reply.handoff
    claim = handoff.verification if handoff and task.scope is not None else None
    by: Source = "imported" if _is_imported(task) else "author"
    return [Statement(by, task.spec.name, claim)] if claim else []


def _verdict(state: State, verifier: Task, target: Task | None) -> list[Statement]:
    part = verifier.as_verifier
    if part.verdict is None or part.judges_tests_of:
        return []
    excused = part.excused is not None and part.excused == part.subject
    overruled = bool(verifier.overruled) or (excused and part.verdict in BAD_NEWS)
    if _is_imported(verifier):
        return [Statement("imported", verifier.spec.name, part.verdict, overruled)]
    integrations = _integrations(state, target) if target else []
    for repeat in filter(None, (each.repeated.get(verifier.key) for each in integrations)):
        if said := of_task(state, state.tasks[repeat]).statements:
            return said
    outdated = target is not None and (part.subject != target.commit or bool(integrations))
    return [Statement("verifier", verifier.spec.name, part.verdict, overruled, outdated)]


def _integrations(state: State, member: Task) -> list[GroupPart]:
    """The tasks of its group that have changed its work since it passed its own gates."""
    wholes = ((each, each.part) for each in state.group_of(member) if each.phase != "dropped")
    return [
        part
        for whole, part in wholes
        if isinstance(part, GroupPart)
        and member.key in part.members
        and whole.commit != part.combined
    ]
