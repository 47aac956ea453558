"""Looking at one task: handoff, evidence, prompt, diff, tail and inspect."""

import textwrap
import time
from collections import Counter

import click
import msgspec

from baton.api.project import open_run
from baton.cli import arguments
from baton.cli.output import document, say, show_json, table, tell
from baton.model.agent import Activity
from baton.model.records import Evidence
from baton.rules.phrases import shortened
from baton.views import words
from baton.views.evidence import heading


@click.command()
@arguments.workspace
@arguments.task
@arguments.as_json
def handoff(ws: str, task: str, as_json: bool) -> None:
    """Print a task's final message."""
    text = open_run(ws).handoff(task)
    if as_json:
        from baton.formats.handoff import read_handoff

        show_json({"task": task, **msgspec.structs.asdict(read_handoff(text)), "text": text})
    else:
        document(text)


def _gates(found: list[Evidence]) -> str:
    lines, commit = [], None
    for each in found:
        if each.commit != commit:
            commit = each.commit
            lines.append(f"commit {commit[:12]}")
        lines.append(f"  {heading(each)}")
        detail = each.output if each.result == "flaky" else each.output.partition("\n")[2]
        if shown := "\n".join(words.section("files", each.files)) or detail:
            lines.append(textwrap.indent(shown, "    "))
    return "\n".join(lines)


@click.command()
@arguments.workspace
@arguments.task
@arguments.as_json
def evidence(ws: str, task: str, as_json: bool) -> None:
    """Show what each gate found, for each of a task's commits."""
    run = open_run(ws)
    now, found = run.task(task), run.evidence(task)
    verdict = f"{words.count(now.repairs, 'repair')}; {now.assurance or 'nobody vouches for it'}"
    text = f"{now.key}: {now.why}\n{verdict}\n{_gates(found) or 'It has not reached a gate.'}"
    tell(as_json, {"task": now, "evidence": found}, text)


@click.command()
@arguments.workspace
@arguments.task
@arguments.as_json
def prompt(ws: str, task: str, as_json: bool) -> None:
    """Print a task's prompt, as it would be sent."""
    text = open_run(ws).prompt(task)
    show_json({"task": task, "prompt": text}) if as_json else document(text)


@click.command()
@arguments.workspace
@arguments.optional_task
@click.option("--turn", metavar="ID", help="Only what this turn did. `baton turns` lists them.")
@click.option("--stat", is_flag=True, help="Show only the files and their sizes.")
@arguments.as_json
def diff(ws: str, task: str | None, turn: str | None, stat: bool, as_json: bool) -> None:
    """Print what the run has landed, or what one task or turn changes."""
    text = open_run(ws).diff(task, stat=stat, turn=turn)
    show_json({"task": task, "diff": text}) if as_json else document(text)


@click.command()
@arguments.workspace
@arguments.task
@arguments.as_json
def turns(ws: str, task: str, as_json: bool) -> None:
    """List the turns of a task or a line, and what came of each."""
    from baton.api import history

    past = history.task(open_run(ws), task)
    rows = [("ID", "", "BEGAN", "TOOK", "COST", "STATE", "")]
    for turn in past.turns:
        took = words.duration((turn.finished_at or time.time()) - turn.started_at)
        cost = "?" if turn.cost_usd is None else words.dollars(turn.cost_usd, turn.cost_estimated)
        began = words.moment(turn.started_at)
        rows.append((turn.id, turn.name, began, took, cost, turn.state, turn.why))
    text = table([*rows]) if past.turns else f"{past.task.key} has had no turn yet."
    tell(as_json, {"turns": past.turns, "rounds": past.rounds, "total": past.total}, text)


def _activity(activity: Activity) -> str:
    return {"text": "", "tool": "$ ", "log": "| "}[activity.kind] + activity.text


@click.command()
@arguments.workspace
@arguments.task
@click.option("--only-text", is_flag=True, help="Leave out tool calls and logs.")
@arguments.as_json
def tail(ws: str, task: str, only_text: bool, as_json: bool) -> None:
    """Follow a task's agent as it works."""
    for activity in open_run(ws).tail(task):
        if activity.kind == "text" or not only_text:
            show_json(activity, indent=0) if as_json else say(_activity(activity))


@click.command()
@arguments.workspace
@arguments.task
@click.option(
    "--timeout-sec",
    type=click.FloatRange(min=0),
    default=3,
    show_default=True,
    help="How long to listen.",
)
@arguments.as_json
def inspect(ws: str, task: str, timeout_sec: float, as_json: bool) -> None:
    """Sample a task's agent: what it has done lately, and its gates."""
    run = open_run(ws)
    seen = list(run.tail(task, seconds=timeout_sec))
    now, found, kinds = run.task(task), run.evidence(task), Counter(each.kind for each in seen)
    facts = {
        "task": f"{now.key} ({now.role}): {words.outcome(now)}{words.waiting_nudges(now)}",
        "agent": " ".join(filter(None, [now.agent, now.model, now.host and f"on {now.host}"]))
        or "none yet",
        "used": f"{words.count(now.turns, 'turn')}, {words.count(now.repairs, 'repair')}",
        "this turn": words.count(kinds["tool"], "tool call"),
        "branch": now.branch,
    }
    lately = words.section("Lately", [shortened(_activity(each), 300) for each in seen[-10:]])
    text = "\n".join([table(list(facts.items())), *lately, _gates(found)]).rstrip()
    tell(as_json, {"task": now, "activity": seen[-100:], "evidence": found}, text)
