"""Every value that a template is given, with each optional part filled in.

A project's own templates are tried on these before a run starts. docs/prompts.md describes them.
"""

from baton.model.origin import IssueComment, IssueText
from baton.model.plan import Measurement, Parser, TaskSpec

_TASK = TaskSpec(
    "export",
    "worker",
    "Add the export.",
    brief="See report.py.",
    paths_allowed=["src/"],
    paths_forbidden=["src/legacy/"],
    changes_tests=["tests/test_report.py"],
    acceptance=["It exports."],
    verify="Run it.",
    checks=["make test"],
    measurements=[Measurement("rows", "make rows", Parser())],
)
_EARLIER = [{"turn": 1, "text": "## Status\npartial", "shortened": True}]
_UPSTREAM = {
    "name": "schema",
    "branch": "orch/shop/schema",
    "handoff": "## Status\nsuccess",
    "earlier": _EARLIER,
    "assurance": "Baton ran `make test`",
    "passed": ["make test"],
}

EXAMPLE: dict[str, object] = {
    "goal": "Export reports.",
    "folder": "packages/shop",
    "attachments": ["sketch.png"],
    "issue": IssueText(
        repository="acme/shop",
        number=12,
        url="https://example.com/acme/shop/issues/12",
        title="Reports cannot be exported",
        body="There is no button.",
        comments=[IssueComment("dana", "CSV is enough.")],
    ),
    "parent_goal": "Export as CSV.",
    "agent_id": "ag-0-1",
    "operator": "Operator",
    "slack_channel": "C0",
    "task": _TASK,
    "role": "worker",
    "syncs": False,
    "origin": "feedback",
    "awaits_approval": True,
    "turn": 1,
    "branch": "orch/shop/export",
    "workspace": ".orchestrate/shop",
    "reference": ["notes.md"],
    "setup": "make",
    "check": "make test",
    "progress": {"check": "make test", "passed": 1, "total": 2},
    "checks": ["make lint"],
    "failing": ["make docs"],
    "tests": {"passed": 1, "total": 2},
    "check_seconds": 12.5,
    "base_file": "",
    "most_failing": [("tests.test_report", 1)],
    "slots": 4,
    "last_look": {"verdict": "## Verification\nverifier-failed", "range": "a..b ^c"},
    "continues": True,
    "conflicts": ["src/report.py"],
    "dependencies": [_UPSTREAM],
    "target": _UPSTREAM
    | {"task": _TASK, "range": "a...b", "test_changes": "It deletes a test.", "integration": "b c"},
    "tasks": [{"name": "export", "type": "worker", "standing": "landed"}],
    "agents": {"claude": ["a-model"]},
    "may_nest": True,
    "may_open_pr": True,
    "group": {"members": [_TASK], "integrates": False},
    "contest": {"task": _TASK, "finalists": [_UPSTREAM | {"number": 1}]},
    "memory": "Keep it small.",
    "line": {
        "name": "code",
        "goal": "Ship it.",
        "node": "build",
        "has_task": True,
        "next": "review (verify)",
        "proof": True,
        "done_when": "make test",
        "others": ["docs (write)"],
    },
    "heard": [{"question": "Which format?", "text": "CSV."}],
    "notes": [
        {
            "kind": "decision",
            "text": "It handed off as blocked.",
            "about": "export",
            "seen": False,
            "edit": False,
            "reply": "## Status\nblocked",
            "earlier": _EARLIER,
            "author": "export",
            "evidence": ["Repairs: 1."],
            "standing": "needs a decision",
            "feedback": False,
            "origin": "feedback",
            "goal": "Rename it.",
            "retries": 2,
            "gate": "tests",
        }
    ],
}
