"""Someone who does the turns of an external agent."""

import json
from pathlib import Path

SUCCESS = "## Status\nsuccess\n\n## Verification\nunit-test-verified\n"
VERDICT = "## Verification\nunit-test-verified\n\n## Findings\nIt works.\n"


def returns(claim, tag="autopilot", status="complete"):
    line, node = (claim["variables"][name] for name in ("BATON_LINE", "BATON_NODE"))
    return f"tag: {tag}\nline: {line}\nnode: {node}\ngoal_status: {status}\nnext_role: none\n"


def write(claim, name, text="work\n"):
    Path(claim["checkout"], name).write_text(text)


def publish(claim, **fields):
    path = Path(claim["variables"]["BATON_PLAN"])
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


class Host:
    def __init__(self, scratch):
        self.scratch = scratch
        self.configure()

    def configure(self, limits=None, **settings):
        agents = {"host": {"kind": "external", **(limits or {})}}
        self.scratch.configure(**{"agent": "host", "agents": agents, **settings})

    def claim(self, *flags, code=0):
        return self.scratch.json("claim", "job", *flags, code=code)

    def report(self, claim, reply=SUCCESS, *flags, code=0):
        return self.scratch.json("report", "job", claim["id"], *flags, stdin=reply, code=code)

    def refused(self, claim, reply=SUCCESS):
        """The error of a report that must be refused."""
        error = self.scratch.baton("report", "job", claim["id"], stdin=reply, code=2).stderr
        assert "Nothing was changed" in error
        return error
