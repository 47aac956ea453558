"""What the rules are told: the results of effects, and commands from people."""

from typing import Literal

from msgspec import Struct

from baton.model.board import Board
from baton.model.command import Command as Command
from baton.model.config import Config
from baton.model.feedback import Feedback
from baton.model.jobs import CheckResult, TurnResult
from baton.model.plan import Plan, TaskSpec
from baton.model.replies import Handoff, Return
from baton.model.run import Options, Others
from baton.model.tallies import GuardReport
from baton.model.task import PatchPart, Work
from baton.model.team import Comment, TeamCommand


class Tick(Struct):
    """Time has passed."""


class OthersSeen(Struct):
    """Something has changed in the repository's other runs."""

    others: Others


class Finished(Struct):
    """An effect is over. One for an effect that is no longer in the outbox changes nothing."""

    effect: str


class TurnEnded(Finished):
    result: TurnResult
    # The commit that the turn started from.
    start: str = ""
    handoff: Handoff | None = None
    returned: Return | None = None
    # What a planner left at $BATON_PLAN, or why that could not be read.
    plan: Plan | None = None
    board: Board | None = None
    problems: list[str] = []


class HostFound(Finished):
    """A host has a slot for the turn, which stays in the outbox."""

    # The turns that have lately ended there. Their results are applied before this is.
    after: list[str] = []


class Merged(Finished):
    commit: str
    fingerprint: str = ""
    # The conflicted files of each commit that was skipped, and those merged before it.
    conflicts: dict[str, list[str]] = {}
    merged: list[str] = []
    # For a single task: what it changes, and where it adds conflict markers.
    files: list[str] = []
    markers: list[str] = []
    # If it brings the user's commits along: what it changes beyond those.
    own_files: list[str] | None = None
    # Where it adds a secret or a huge file.
    findings: list[str] = []
    guarded: GuardReport | None = None
    # The task's work with the user's changes, if that is what was merged.
    amended: str | None = None


class Checked(Finished):
    fingerprint: str
    result: CheckResult


class Moved(Finished):
    # False when the user has the branch checked out, or has committed to it.
    published: bool = True
    foreign: str | None = None
    # What the user has committed to the branches of the landed tasks since their last turns.
    late: list[PatchPart] = []


class Looked(Finished):
    # The base's tip, if the result lacks it.
    commit: str | None = None


class Failed(Finished):
    """Baton could not carry the effect out."""

    error: str


class Configure(Command):
    config: Config
    options: Options
    # The agents that a planner may choose, each with its known models.
    agents: dict[str, list[str]]
    # An engine is starting, so what was on hold deserves another try.
    fresh: bool = True
    # The result branch is not where Baton left it.
    branch_moved: bool = False


class EditPlan(Command):
    plan: Plan
    scope: str = ""


class EditBoard(Command):
    board: Board


class Answer(Command):
    question: str
    text: str
    # The question's text as the person read it. If it has changed since, the answer is refused.
    read: str | None = None


class Spawn(Command):
    spec: TaskSpec
    scope: str = ""


class Respawn(Command):
    task: str
    cascade: bool = False
    source: str = "local-cli"


class Accept(Command):
    task: str


class Cancel(Command):
    """Stop these tasks, or with None the whole run. `cascade` takes their dependents too."""

    tasks: list[str] | None = None
    cascade: bool = False


class Nudge(Command):
    task: str
    text: str


class Revise(Command):
    comments: list[Feedback]


class Recheck(Command):
    """Gate a task again with no turn. `work` is what the user has made of it, if anything."""

    task: str
    work: Work | None = None
    # The task's commit that the user began from, and the files that only the user has changed.
    was: str | None = None
    users_files: list[str] = []


class Patch(Command):
    """Land a change of the user's as a task of its own."""

    part: PatchPart
    # Why the repository's hooks refuse it, if they do.
    rejection: str | None = None


class SetAndon(Command):
    raised: bool
    text: str = ""
    sender: str = "operator"


class SteerLine(Command):
    line: str
    action: Literal["pause", "resume", "stop", "goto"]
    node: str | None = None


class Sync(Command):
    commit: str
    # See `SyncPart`.
    base: str | None = None


class Remark(Command):
    """A line for attention.log."""

    message: str
    task: str | None = None


AnyCommand = (
    Configure
    | EditPlan
    | EditBoard
    | Answer
    | Spawn
    | Respawn
    | Accept
    | Cancel
    | Nudge
    | Revise
    | Recheck
    | Patch
    | SetAndon
    | SteerLine
    | Sync
    | Remark
    | TeamCommand
)
Event = Tick | OthersSeen | Finished | Command


def agent_may_send(command: Command) -> bool:
    """An agent can stop the line and speak up. It cannot loosen a gate or answer for the user."""
    return isinstance(command, Comment) or (isinstance(command, SetAndon) and command.raised)
