"""Taking a landed task out of the result: the commit that undoes it, and what depends on it."""

from itertools import dropwhile

from msgspec import Struct

from baton.errors import BatonError
from baton.git import refs, sizes
from baton.git.landed import LandedCommit, landed_commits
from baton.git.merge import Ancestry
from baton.model.events import Patch
from baton.model.state import State
from baton.model.task import PatchPart, Task
from baton.rules import by_hand, controls


class Dependent(Struct):
    """A task that may not work without another."""

    task: str
    landed: bool
    why: str

    def __str__(self) -> str:
        return f"{self.task}{'' if self.landed else ', not landed yet'}: {self.why}"


def _landed(ancestry: Ancestry, state: State) -> list[LandedCommit]:
    found = landed_commits(ancestry.repo.git, state.run.slug, state.root.base, state.root.tip)
    return [each for each in found if not each.is_merge]


def _is_of(commit: LandedCommit, task: Task) -> bool:
    return f"{commit.task}/".startswith(f"{task.key}/")


def revert_command(ancestry: Ancestry, state: State, task: Task) -> Patch:
    by_hand.check_revert(state, task)
    repo = ancestry.repo
    own = [each for each in _landed(ancestry, state) if _is_of(each, task)]
    if not own:
        raise BatonError(f"{task.key} has no commit of its own on {state.root.branch} to take out.")
    reverted = "\n".join(f"This reverts commit {each.id}." for each in reversed(own))
    what = f"the {len(own)} commits of {task.key}" if own[1:] else f'"{own[0].subject}"'
    message = f"Revert {what}\n\n{reverted}"
    head = ""
    for each in reversed(own):
        undone = repo.commit(f"{each.id}^^{{tree}}", [each.id], message, sign=False)
        head, conflicts = ancestry.merge(head, undone, message) if head else (undone, [])
        if conflicts:
            raise BatonError(
                f"Other work has changed {', '.join(conflicts)} between the commits of {task.key}, "
                f"so Baton cannot undo them. Ask an agent with `baton revise {state.run.slug}`."
            )
    refs.update(repo.git, refs.keep(ancestry.private, head))
    return Patch(PatchPart(commit=head, message=message, reverts=task.key))


def dependents(ancestry: Ancestry, state: State, task: Task) -> list[Dependent]:
    """Those that the plan makes depend on it, and those that have changed its files since."""
    reasons: dict[str, str] = {}
    for each in controls.with_dependents(state, [task]):
        reasons[each.key] = f"it depends on {', '.join(each.spec.depends_on)}"
    for each in state.group_of(task) if task.group else ():
        reasons.setdefault(each.key, f"it is in the group {task.group} too")
    since = [*dropwhile(lambda each: not _is_of(each, task), _landed(ancestry, state))]
    touched, files = sizes.paths_of(ancestry.repo.git, [each.id for each in since]), set[str]()
    for commit in since:
        changed = touched.get(commit.id, set())
        if _is_of(commit, task):
            files |= changed
        elif commit.task and (shared := sorted(changed & files)):
            reasons.setdefault(commit.task, f"it has since changed {', '.join(shared[:5])}")
    others = (state.tasks[key] for key in reasons if key in state.tasks and key != task.key)
    return [
        Dependent(each.key, each.phase == "done", reasons[each.key])
        for each in others
        if each.phase not in ("dropped", "cancelled", "carried")
        and not (each.spec.verifies or each.is_auxiliary or state.is_reverted(each))
        and not (isinstance(each.part, PatchPart) and each.part.reverts)
    ]
