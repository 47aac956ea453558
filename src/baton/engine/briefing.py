"""What an agent is told: the values that a turn's prompt is rendered from."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from baton.engine.accounts import earlier_replies, last_look
from baton.engine.check_facts import check_facts
from baton.formats.plan import write_plan
from baton.model.effects import Note
from baton.model.records import Evidence
from baton.model.run import Scope
from baton.model.state import State
from baton.model.task import (
    CandidatePart,
    ChooserPart,
    GroupPart,
    PatchPart,
    RevisionPart,
    Task,
    VerifierPart,
)
from baton.prompts import Prompts
from baton.rules import approval, commands, inbox, limits, plans, tasks
from baton.store import origins
from baton.store.database import Store
from baton.store.home import Home
from baton.views import assurance, report, words
from baton.views.evidence import facts

_MOST_BRANCHES = 500
_MOST_EARLIER = 20
_HANDOFF_BYTES = 8 << 20


class Briefing(Struct):
    """Taken from the state in one go, so that a thread can use it while the run moves on."""

    template: str
    values: dict[str, Any]
    variables: dict[str, str]
    branches: dict[str, str]
    # The workspace's files in the checkout, and where more may be found.
    files: dict[str, bytes]
    folders: list[Path]
    plan_file: str | None
    own_commit: str | None
    makes_branch: bool
    # The tasks outside the plan, which a planner's plan may still refer to.
    ad_hoc: list[str]
    # Of the branch that the task's work will land on.
    tip: str

    def render(
        self, prompts: Prompts, *, conflicts: Sequence[str] = (), reference: Sequence[str] = ()
    ) -> str:
        return prompts.render(
            self.template, self.values | {"conflicts": conflicts, "reference": reference}
        )

    def render_followup(self, prompts: Prompts, conflicts: Sequence[str]) -> str:
        """For a session that has had the whole prompt, and has heard its own replies."""
        notes = [
            note | {"reply": "", "earlier": []} if note["author"] == "you" else note
            for note in self.values["notes"]
            if not note["seen"]
        ]
        news = {"notes": notes, "heard": [], "conflicts": conflicts}
        return prompts.render("followup", self.values | news)


def brief(state: State, store: Store, home: Home, task: Task, notes: list[Note]) -> Briefing:
    scope = state.scopes.get(task.leads) if task.plans else None
    scope = scope or state.scope_of(task)
    root, origin = state.root.plan, origins.load(home)
    needs = state.needs(task) + _earlier_work(state, task)
    target = state.target(task) if task.spec.verifies else None
    values = {
        "goal": root.goal,
        "folder": origin.folder,
        "attachments": list(origin.attachments),
        "issue": origin.issue,
        "agent_id": state.agent_id(task),
        "operator": re.sub(r"[\r\n`{}]", "", root.dispatcher.first_name) if root.dispatcher else "",
        "slack_channel": re.sub(r"[\r\n`{}]", "", root.slack_channel or ""),
        "task": task.spec,
        "role": task.role,
        "syncs": task.syncs,
        "origin": _origin(task),
        "awaits_approval": approval.is_needed(state, task),
        "turn": task.turns,
        "branch": task.branch,
        "parent_goal": state.scope_of(task).plan.goal if task.scope else "",
        "workspace": f".orchestrate/{scope.slug}",
        "setup": state.setup or "",
        **check_facts(state, home, scope, task),
        "slots": state.run.config.max_parallel,
        "notes": [_note(state, store, task, note) for note in notes],
        "heard": [_heard(state, note) for note in task.heard],
        "conflicts": [],
        "reference": [],
        "continues": task.commit not in (None, task.work.contains, task.work.start),
        "dependencies": [_upstream(state, store, each) for each in needs if each is not target],
        "target": _target(state, store, task, target) if target else None,
        "last_look": last_look(store, task, target) if target else None,
        "tasks": _roster(state, task) if task.plans else [],
        "agents": state.run.agents,
        "may_nest": scope.depth < (limits.limit(state, "max_depth") or 0),
        "may_open_pr": state.run.options.pull_request,
        "group": _group(state, task),
        "contest": _contest(state, store, task),
        "line": _line(state, task) if task.line else None,
        "memory": _memory(state, home) if state.lines else "",
    }
    plan_file, files = _planner_files(state, store, home, task, scope) if task.plans else (None, {})
    known = [each for each in needs + _finalists(state, task) if each.commit][:_MOST_BRANCHES]
    return Briefing(
        template=_template(state, task),
        values=values,
        variables=commands.variables(state, task)
        | {"BATON_WORKSPACE": str(home.workspace(state.run))},
        branches={each.branch: each.commit or "" for each in known},
        files=files | origins.attached(home),
        folders=_reference_folders(state, home, scope),
        plan_file=plan_file,
        tip=state.scope_of(task).tip,
        own_commit=_own_commit(task, scope, notes),
        makes_branch=makes_branch(task, turns=1),
        ad_hoc=[each.spec.name for each in _members(state, task) if each.ad_hoc],
    )


def makes_branch(task: Task, *, turns: int) -> bool:
    """Whether its branch is still to be made, for a task that has begun only `turns`."""
    is_new = task.turns == turns and not (task.commit or task.ended or task.line)
    adopts = tasks.merges(task.spec) or task.spec.starting_ref == task.branch
    return is_new and task.scope is not None and not adopts


def _own_commit(task: Task, scope: Scope, notes: list[Note]) -> str | None:
    """Baton itself moves a planner's branch, so only a retry looks there for the user's commits."""
    if not task.plans:
        return task.commit
    retried = any(note.kind == "retry" for note in notes)
    return scope.tip if retried and scope.key and scope.published else None


def _template(state: State, task: Task) -> str:
    if task.scope is None:
        return "board" if state.run.shape == "board" else "planner"
    if isinstance(task.part, VerifierPart) and task.part.judges_tests_of:
        return "judge"
    if isinstance(task.part, ChooserPart):
        return "chooser"
    return "round" if task.line and not task.plans else task.spec.type


def _origin(task: Task) -> str:
    """What the user did, if that is why Baton added the task."""
    if isinstance(task.part, PatchPart):
        return "revert" if task.part.reverts else "by hand"
    return "feedback" if isinstance(task.part, RevisionPart) else ""


def _earlier_work(state: State, task: Task) -> list[Task]:
    """The tasks whose handoffs a revision or a revert is given: those that it is about."""
    keys: list[str | None] = []
    if isinstance(task.part, PatchPart):
        keys = [task.part.reverts or task.part.amends or task.key]
    elif isinstance(task.part, RevisionPart):
        keys = [state.feedback[key].about for key in task.part.feedback]
        earlier = (each for each in state.feedback.values() if each.outcome == "answered")
        keys += [each.holder for each in earlier if each.about in keys]
    if None in keys:
        landed = (state.tasks[key] for key in state.in_phase["done"])
        keys += [t.key for t in landed if t.scope == "" and not (t.spec.verifies or t.is_auxiliary)]
    found = (state.tasks[key] for key in dict.fromkeys(keys) if key and key != task.key)
    return [each for each in found if each.reply.turn_id][-_MOST_EARLIER:]


def _members(state: State, task: Task) -> list[Task]:
    return state.members_of(task.leads) if task.plans else []


def _reference_folders(state: State, home: Home, scope: Scope) -> list[Path]:
    """From the root down. The last two are this scope's archive and its workspace."""
    above = (
        _reference_folders(state, home, state.scope_of(state.tasks[scope.key])) if scope.key else []
    )
    return [*above, home.path / "reference" / scope.slug, home.workspace(state.run, scope.slug)]


def _upstream(state: State, store: Store, task: Task) -> dict[str, object]:
    handoff = store.reply(task.reply.turn_id).strip() or "(It has not handed off.)"
    vouched = assurance.of_task(state, task)
    return {
        "name": task.spec.name,
        "branch": task.branch,
        "handoff": handoff,
        "earlier": earlier_replies(store, task, task.reply.turn_id),
        "assurance": str(vouched),
        "passed": vouched.passed,
    }


def _target(state: State, store: Store, verifier: Task, target: Task) -> dict[str, object]:
    trial = target.gating.trial
    changes = f"{trial.onto[:12]}...{trial.commit[:12]}" if trial else ""
    evidence = (each for _, each in store.records(Evidence, task=target.key))
    referred = [each.output for each in evidence if each.result == "referred"]
    more = {"task": target.spec, "range": changes, "test_changes": referred[-1] if referred else ""}
    seen = _upstream(state, store, target) | more | {"integration": ""}
    if first := state.tasks.get(verifier.as_verifier.repeats or ""):
        # The checkout has the group's work, and the question is the member's.
        member = state.target(first)
        assert isinstance(target.part, GroupPart)
        integration = f"{(target.part.combined or '')[:12]} {(target.commit or '')[:12]}"
        seen |= _upstream(state, store, member) | {"passed": seen["passed"]}
        seen |= {"task": member.spec, "integration": integration}
    return seen


def _group(state: State, task: Task) -> dict[str, object] | None:
    others = (each for each in state.group_of(task) if each is not task and not each.integrates)
    members = [each.spec for each in others if not each.ended]
    return {"members": members, "integrates": task.integrates} if task.group else None


def _finalists(state: State, task: Task) -> list[Task]:
    keys = task.part.finalists if isinstance(task.part, ChooserPart) else []
    return [state.tasks[key] for key in keys]


def _contest(state: State, store: Store, task: Task) -> dict[str, object] | None:
    finalists = [
        _upstream(state, store, each) | {"number": each.part.number}
        for each in _finalists(state, task)
        if isinstance(each.part, CandidatePart)
    ]
    contested = state.tasks.get(task.competes_for or "")
    return {"task": contested.spec, "finalists": finalists} if contested and finalists else None


def _standing(state: State, task: Task) -> str:
    return words.outcome(report.of_task(state, task))


def _roster(state: State, planner: Task) -> list[dict[str, str]]:
    return [
        {"name": each.spec.name, "type": each.spec.type, "standing": _standing(state, each)}
        for each in _members(state, planner)
    ]


def _note(state: State, store: Store, task: Task, note: Note) -> dict[str, object]:
    turn = store.turn(note.reply) if note.reply else None
    author = (turn.task or "") if turn else ""
    own = author == task.key and note.kind in ("restate", "confirm")
    writer = None if own else state.tasks.get(author)
    values = {
        "kind": note.kind,
        "text": note.text,
        "about": note.about,
        "seen": note.seen,
        "edit": note.edit,
        "reply": turn.outcome.message.strip() if turn else "",
        "earlier": earlier_replies(store, writer, note.reply) if writer else [],
        "author": "you" if own else author.rpartition("/")[2],
        "evidence": [],
        "feedback": False,
        "origin": "",
    }
    if note.kind == "nudge" and (comment := state.feedback.get(note.about)):
        values |= {"feedback": True, "text": str(comment), "about": ""}
    if note.kind in ("handoff", "decision", "reminder"):
        subject = state.tasks[note.about]
        values |= {
            "about": subject.spec.name,
            "standing": _standing(state, subject),
            "origin": _origin(subject),
            "goal": subject.spec.scoped_goal,
            "retries": subject.retries,
            "gate": subject.stuck.reason if subject.stuck else "",
            "evidence": facts(store, subject) if note.kind != "reminder" else [],
        }
    return values


def _heard(state: State, note: Note) -> dict[str, str]:
    question = inbox.gist(note.about) if note.kind == "answer" else ""
    return {"question": question, "text": str(state.feedback.get(note.about) or note.text)}


def _line(state: State, task: Task) -> dict[str, object]:
    line = state.lines[task.line or ""]
    onward = [
        f"{name} ({line.spec.nodes[name].owner})" for name in line.spec.onward(line.node)[1:6]
    ]
    loops = line.spec.end_node != line.node
    return {
        "name": line.name,
        "goal": line.spec.goal,
        "node": line.node,
        "has_task": bool(line.spec.nodes[line.node].task),
        "next": ", ".join(onward) or (f"{line.node} again" if loops else ""),
        "proof": line.spec.nodes[line.node].proof,
        "done_when": line.spec.done_when or "",
        "others": [
            f"{other.name} ({', '.join(list(other.spec.nodes)[:20])})"
            for other in islice(state.lines.values(), 50)
            if other is not line
        ],
    }


def _memory(state: State, home: Home) -> str:
    path = home.records(state.run) / "MEMORY.md"
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.is_file() else ""


def _planner_files(
    state: State, store: Store, home: Home, task: Task, scope: Scope
) -> tuple[str, dict[str, bytes]]:
    if _template(state, task) == "board":
        draft = home.workspace(state.run) / "board.toml"
        has_draft = state.root.draft_board and draft.is_file()
        return "board.toml", {"board.toml": draft.read_bytes() if has_draft else b""}
    files = {"plan.json": write_plan(replace(plans.current(state, scope), decisions=[]))}
    room = _HANDOFF_BYTES
    for each in _members(state, task):
        if each.reply.turn_id and room > 0:
            earlier = earlier_replies(store, each, each.reply.turn_id)
            replies = {f".turn-{reply.turn}": reply.text for reply in earlier}
            for suffix, text in (replies | {"": store.reply(each.reply.turn_id)}).items():
                handoff = files[f"handoffs/{each.spec.name}{suffix}.md"] = text.encode()
                room -= len(handoff)
    return "plan.json", files
