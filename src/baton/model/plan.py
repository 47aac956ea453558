"""plan.json. The JSON Schema is generated from these types."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Name = Annotated[str, Meta(pattern="^[a-z0-9-]+$")]
Text = Annotated[str, Meta(min_length=1)]
TaskType = Literal["worker", "subplanner", "verifier"]


class _Json(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Parser(_Json, omit_defaults=False):
    """How a measurement's output becomes a value."""

    kind: Literal["wc-l", "regex"] = "wc-l"
    pattern: str = ""
    flags: str = ""


class Measurement(_Json):
    """A number that the agent claims and Baton measures again."""

    name: Text
    command: Text
    parser: Parser | None = None
    tolerance_fraction: Annotated[float, Meta(ge=0)] = 0.1


class TaskSpec(_Json):
    """One task, as its planner wrote it."""

    name: Name
    type: TaskType
    scoped_goal: Text
    brief: str | None = None
    paths_allowed: list[Text] = []
    paths_forbidden: list[Text] = []
    acceptance: list[str] = []
    verify: str | None = None
    verifies: Name | None = None
    depends_on: list[Name] = []
    starting_ref: str | None = None
    agent: str | None = None
    model: str | None = None
    max_attempts: Annotated[int, Meta(ge=1)] | None = None
    open_pr: bool = field(default=False, name="openPR")
    measurements: list[Measurement] = []
    checks: list[Text] = []
    timeout_sec: Annotated[float, Meta(gt=0)] | None = None
    slack_ts: str | None = None

    @property
    def needs(self) -> list[str]:
        """The tasks that come first: its dependencies and, for a verifier, its target."""
        target = [self.verifies] if self.verifies else []
        return list(dict.fromkeys(target + self.depends_on))


class Decision(_Json):
    """What to do with a task that needs a decision."""

    task: Name
    action: Literal["retry", "accept"]
    note: str = ""


class Dispatcher(_Json):
    """The person who started the run."""

    first_name: str


class SlackRef(_Json):
    """The message that opens the run's Slack thread."""

    channel: str
    ts: str


class Plan(_Json, kw_only=True):
    """A goal, split into tasks."""

    schema: str | None = field(default=None, name="$schema")
    goal: Text
    summary: str | None = None
    root_slug: Name
    base_branch: str | None = None
    pr_base: str | None = None
    repo_url: str | None = None
    acceptance_criteria: list[str] = []
    dispatcher: Dispatcher | None = None
    self_agent_id: str | None = None
    sync_state_to_git: bool | None = None
    slack_channel: str | None = None
    slack_kickoff_ref: SlackRef | None = None
    andon_state_ref: str | None = None
    andon_state_path: str | None = None
    setup: str | None = None
    check: str | None = None
    tasks: list[TaskSpec] = []
    decisions: list[Decision] = []
    questions: list[Text] = []
