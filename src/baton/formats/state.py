"""state.json, in the shape that Cursor's `orchestrate` plugin reads and writes."""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from baton.formats.decode import build, encode_json, parse_json
from baton.model.plan import Name, TaskStatus, TaskType
from baton.model.replies import Verification


class SlackRendered(Struct):
    """What a task's Slack message last showed."""

    emoji: str
    summary: str


class TaskRow(Struct, rename="camel", kw_only=True):
    """One task. Its `branch` may hold prose around the name: see `handoff.branch_name`."""

    name: Name
    type: TaskType
    branch: str
    starting_ref: str
    depends_on: list[str] = []
    agent_id: str | None = None
    run_id: str | None = None
    parent_agent_id: str | None = None
    status: TaskStatus
    result_status: str | None = None
    handoff_path: str | None = None
    started_at: str | None = None
    finished_at: str | None = None
    last_update: str | None = None
    note: str | None = None
    slack_ts: str | None = None
    pr_number: int | None = None
    failure_mode: str | None = None
    verification: Verification | None = None
    # These three are left out of the file when None.
    attempts: int | None = None
    ad_hoc: bool | None = None
    slack_rendered: SlackRendered | None = None


class AttentionEntry(Struct):
    """One line of attention.log."""

    at: str
    message: str


class AndonRow(Struct, rename="camel", omit_defaults=True):
    """The last known state of the Andon."""

    last_checked_at: str
    raised_at: str | None = None
    raised_by: str | None = None
    reason: str | None = None
    cleared: bool | None = None
    cleared_at: str | None = None
    cleared_by: str | None = None
    clear_note: str | None = None


class StateFile(Struct, rename="camel"):
    """A run's tasks and where they stand. Keys that Baton does not know are passed over."""

    root_slug: Name
    tasks: list[TaskRow]
    attention: list[AttentionEntry] = []
    andon: AndonRow | None = None


def read_state(data: bytes, source: str) -> StateFile:
    """Read a state file, or raise InvalidFileError with all that is wrong in it."""
    return build(parse_json(data, source), StateFile, source)


def write_state(state: StateFile) -> bytes:
    """The state as JSON. An unset value is null, unless its key is an optional one."""
    values = msgspec.to_builtins(state)
    if values["andon"] is None:
        del values["andon"]
    for row in values["tasks"]:
        for key in ("attempts", "adHoc", "slackRendered"):
            if row[key] is None:
                del row[key]
    return encode_json(values)


def timestamp(t: float) -> str:
    """A Unix time in the form `2026-05-21T05:21:53.207Z`."""
    return datetime.fromtimestamp(t, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
