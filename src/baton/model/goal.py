"""What a kickoff asks for."""

from collections.abc import Sequence

from msgspec import Struct

from baton.errors import BatonError
from baton.model.origin import Origin
from baton.model.plan import MAX_CANDIDATES
from baton.model.run import Options


class Goal(Struct, omit_defaults=True):
    """A goal with all of its options. `kickoff` starts one, and the queue stores it until then.

    Each field after `text` is a keyword of `Project.kickoff`, and an option of `baton kickoff`.
    """

    #: It may be empty if there is an `issue`.
    text: str
    #: An issue's number or URL. Agents get its text, and the pull request closes it.
    issue: int | str | None = None
    #: Files that every agent gets a copy of, and that never land.
    attach: Sequence[str] = ()
    #: The branch, tag or commit to start from, in place of HEAD.
    ref: str | None = None
    agent: str | None = None
    #: The root planner's, or with `solo` the worker's.
    model: str | None = None
    #: The planner drafts a board.
    lines: bool = False
    #: One worker takes the whole goal, with no planner.
    solo: bool = False
    #: As `solo`, with this many competing candidates.
    best_of: int | None = None
    #: The first plan waits in the inbox, and no worker starts before it is approved.
    approve: bool = False
    #: Start a run even if the same goal has an unfinished one.
    force: bool = False
    pull_request: bool = False
    slack_channel: str | None = None
    dispatcher_name: str | None = None
    #: No option: Baton turns `issue`, `attach` and the project's folder into this.
    origin: Origin = Origin()

    def __post_init__(self) -> None:
        if self.lines and (self.solo or self.best_of):
            raise BatonError("A board needs a planner. Choose --lines, or --solo or --best-of.")
        if self.approve and (self.solo or self.best_of):
            raise BatonError("With --solo or --best-of there is no planner, so no plan to approve.")
        if self.best_of is not None and not 1 <= self.best_of <= MAX_CANDIDATES:
            raise BatonError(f"--best-of takes a number from 1 to {MAX_CANDIDATES}.")
        if not (self.text.strip() or self.issue is not None or self.origin.issue):
            raise BatonError("The goal is empty. Say what you want done.")

    @property
    def candidates(self) -> int:
        """How many workers take the whole goal. With none, a planner does."""
        return self.best_of or int(self.solo)

    def options(self) -> Options:
        """The part of the request that stays with the run."""
        return Options(self.agent, self.model, self.pull_request, self.slack_channel, self.approve)
