"""Results that fit in a model's context, however large the run. What is left out is counted."""

from collections.abc import Sequence
from typing import Any

import msgspec

from baton.agents import templates
from baton.api.external import ClaimedTurn, ClaimsOverview, Reported
from baton.lifecycle.archiving import Archived
from baton.runners.transcript import cut
from baton.views import words
from baton.views.report import QuestionReport, Report, TaskReport

Result = dict[str, Any]

PAGE = 12_000  # characters of one long text
ROWS = 25
_LINE = 200
_QUESTIONS = 5
_QUESTION = 2000


def rows(texts: Sequence[str], width: int = _LINE) -> list[str]:
    shown = [text if len(text) <= width else f"{text[:width]}…" for text in texts[:ROWS]]
    return shown + ([f"and {len(texts) - ROWS:,} more"] if len(texts) > ROWS else [])


def _asked(inbox: Sequence[QuestionReport]) -> list[str]:
    return rows([f"{each.id}: {each.question}" for each in inbox])


def headline(report: Report) -> Result:
    return {
        "workspace": report.slug,
        "status": report.status,
        "headline": cut(words.headline(report), _LINE),
        "tally": words.tally(report),
    }


def status(report: Report) -> Result:
    tasks = [task for task in report.tasks if not task.line]
    parts = {
        "landed": words.vouched(report),
        "dropped": rows([f"{t.key}: {t.why}" for t in tasks if t.phase == "dropped"]),
        "overruled": rows([f"{t.key}: {t.overruled}" for t in report.tasks if t.overruled]),
        "unfinished": rows(words.unfinished(report)),
        "lines": rows([f"{k} at {v.current_node}: {v.why}" for k, v in report.lines.items()]),
        "inbox": _asked(report.inbox),
    }
    return {
        **headline(report),
        "check": cut(words.checked(report), 2 * _LINE),
        "spent": words.spent(report),
        "branch": report.merge_ref,
        "result": ". ".join([words.whereabouts(report), *words.next_steps(report)]),
        **{name: found for name, found in parts.items() if found},
    }


def outcomes(tasks: Sequence[TaskReport], offset: int) -> Result:
    end = offset + ROWS
    shown = [f"{task.key}: {words.outcome(task)}" for task in tasks[offset:end]]
    return {"tasks": rows(shown, 2 * _LINE), **following(end, len(tasks))}


def assurance(task: TaskReport) -> Result:
    """It goes beside a handoff, which alone would be taken for fact."""
    return {"assurance": cut(task.assurance, _QUESTION)} if task.assurance else {}


def questions(inbox: Sequence[QuestionReport], offset: int) -> Result:
    """A plan gets more room than other questions, since it is to be approved as it is shown."""
    shown = inbox[offset : offset + _QUESTIONS]
    return {
        "questions": [
            {
                "workspace": each.run,
                "id": each.id,
                "question": cut(each.question, PAGE if each.kind == "plan" else _QUESTION),
            }
            for each in shown
        ],
        **following(offset + _QUESTIONS, len(inbox)),
    }


def archived(runs: Sequence[Archived]) -> Result:
    return {
        "archived": rows([each.run for each in runs]),
        "kept": rows([ref for each in runs for ref in each.kept]),
        "left": rows([what for each in runs for what in each.left]),
    }


def following(offset: int, total: int) -> Result:
    return {"nextOffset": offset, "total": total} if offset < total else {}


def claimed(
    standing: ClaimsOverview, claim: ClaimedTurn | None, reported: Reported | None = None
) -> Result:
    result: Result = {
        "status": standing.status,
        "unclaimed": standing.unclaimed,
        "claimed": rows([f"{key}: {task}" for key, task in standing.claimed.items()]),
        "inbox": _asked(standing.inbox),
        **(msgspec.to_builtins(claim) if claim else {"id": None}),
    }
    if claim and len(claim.prompt) > PAGE:
        # Half a prompt would be followed as if it were whole.
        result["prompt"] = templates.fill("long-prompt", path=claim.prompt_file).strip()
    if reported:
        result["reported"] = msgspec.to_builtins(reported) | {
            "outcome": cut(reported.outcome, 2 * _LINE),
            "gates": rows(reported.gates),
        }
    return result
