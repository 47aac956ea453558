"""plan.json. The JSON Schema is generated from these types."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Name = Annotated[str, Meta(pattern="^[a-z0-9-]+$")]
Text = Annotated[str, Meta(min_length=1)]
MAX_CANDIDATES = 8
# How a task stands in state.json. A `Phase` is finer.
TaskStatus = Literal["pending", "running", "handed-off", "error", "cancelled", "pruned"]
TaskType = Literal["worker", "subplanner", "verifier"]


class _Json(Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Parser(_Json, omit_defaults=False):
    """How a measurement's output becomes a value."""

    kind: Literal["wc-l", "regex"] = "wc-l"
    pattern: Annotated[
        str, Meta(description="JavaScript syntax. Group 1, or else the match, is the value.")
    ] = ""
    flags: Annotated[str, Meta(description="JavaScript flags, such as `im`.")] = ""


class Measurement(_Json):
    """A number that the agent claims and Baton measures again."""

    name: Text
    command: Annotated[Text, Meta(description="A shell command whose output holds the value.")]
    parser: Parser | None = None
    tolerance_fraction: Annotated[
        float, Meta(ge=0, description="How far a claim may be from the measured value.")
    ] = 0.1


class TaskSpec(_Json):
    """One task, as its planner wrote it."""

    name: Name
    type: TaskType
    scoped_goal: Annotated[Text, Meta(description="What this task alone must achieve.")]
    brief: Annotated[str | None, Meta(description="Background for the agent.")] = None
    paths_allowed: Annotated[
        list[Text], Meta(description="Globs or folders that it may change.")
    ] = []
    paths_forbidden: Annotated[
        list[Text], Meta(description="Globs or folders that it must not change.")
    ] = []
    changes_tests: Annotated[
        list[Text], Meta(description="Existing tests and check settings that it may change.")
    ] = []
    acceptance: Annotated[list[str], Meta(description="What must be true when it is done.")] = []
    verify: Annotated[str | None, Meta(description="A Markdown recipe for checking the work.")] = (
        None
    )
    verifies: Annotated[
        Name | None, Meta(description="For a verifier: the task that it verifies.")
    ] = None
    depends_on: Annotated[list[Name], Meta(description="Tasks that must land first.")] = []
    starting_ref: Annotated[
        str | None, Meta(description="Where to start, if not the result branch.")
    ] = None
    agent: str | None = None
    model: str | None = None
    max_attempts: Annotated[int, Meta(ge=1)] | None = None
    open_pr: Annotated[bool, Meta(description="Open a pull request for this task.")] = field(
        default=False, name="openPR"
    )
    measurements: list[Measurement] = []
    checks: Annotated[list[Text], Meta(description="Shell commands that must pass.")] = []
    timeout_sec: Annotated[float, Meta(gt=0)] | None = None
    slack_ts: str | None = None
    group: Annotated[
        Name | None, Meta(description="Workers of one group land together, or not at all.")
    ] = None
    candidates: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_CANDIDATES)]
        | Annotated[list[Text], Meta(min_length=2, max_length=MAX_CANDIDATES)],
        Meta(description="How many candidates compete, or an agent for each."),
    ] = 1

    @property
    def agents(self) -> list[str]:
        """The agents that it names."""
        listed = self.candidates if isinstance(self.candidates, list) else []
        return list(filter(None, [self.agent, *listed]))

    @property
    def needs(self) -> list[str]:
        """The tasks that come first: its dependencies and, for a verifier, its target."""
        target = [self.verifies] if self.verifies else []
        return list(dict.fromkeys(target + self.depends_on))


def waits(specs: Sequence[TaskSpec]) -> dict[str, list[str]]:
    """What each task waits for. A group counts as one, since none of it lands before the rest."""
    unit = {spec.name: f"group {spec.group}" for spec in specs if spec.group}
    graph: dict[str, list[str]] = {}
    for spec in specs:
        needs = (unit.get(name, name) for name in spec.needs)
        graph.setdefault(unit.get(spec.name, spec.name), []).extend(needs)
    return graph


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
    root_slug: Annotated[Name, Meta(description="Names the workspace and the branches.")]
    base_branch: Annotated[str | None, Meta(description="Where the run starts. Default: HEAD.")] = (
        None
    )
    pr_base: Annotated[str | None, Meta(description="The branch that pull requests target.")] = None
    repo_url: str | None = None
    acceptance_criteria: list[str] = []
    dispatcher: Dispatcher | None = None
    self_agent_id: str | None = None
    sync_state_to_git: Annotated[
        bool | None, Meta(description="True pushes the state; false keeps it out of git.")
    ] = None
    slack_channel: str | None = None
    slack_kickoff_ref: SlackRef | None = None
    andon_state_ref: str | None = None
    andon_state_path: str | None = None
    setup: Annotated[
        str | None, Meta(description="Prepares a checkout, if baton.toml has none.")
    ] = None
    check: Annotated[
        str | None, Meta(description="Gates each landing, if baton.toml has none.")
    ] = None
    tasks: list[TaskSpec] = []
    decisions: list[Decision] = []
    questions: Annotated[list[Text], Meta(description="Questions for the user.")] = []
