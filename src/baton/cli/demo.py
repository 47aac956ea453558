"""demo."""

import shlex
import shutil
import sys
import time
from collections.abc import Callable

import click

from baton.api.run import Run
from baton.cli import arguments
from baton.cli.output import tell, warn
from baton.cli.progress import on_a_terminal, showing
from baton.views.report import Report
from baton.views.summary import summary

# Seconds that a person needs to read an agent's step, and a question.
_STEP = 0.6
_QUESTION = 3.0
_SCRIPTED = "The agents are scripted: no model, no key. The engine, git and checks are real."
_TO_TRY = {
    "tree": {
        "evidence reports csv-export": "the false success, caught",
        "evidence reports monthly-totals": "the conflict",
        "diff reports": "everything that landed",
    },
    "board": {
        "board reports": "where each line ended",
        "handoff reports code": "a round's return",
        "diff reports": "everything that landed",
    },
}


def _see_through(run: Run, answer: str, remark: Callable[[str], None], pause: float) -> Report:
    """Wait for the run to end, and stand in for the user when a line has a question."""
    report = run.wait()
    for question in [each for each in report.inbox if each.kind == "line"]:
        remark(f"The demo answers {question.id} for you, as `baton answer` would.")
        time.sleep(pause)
        run.answer(question.id, answer)
        report = run.wait()
    return report


def _farewell(run: Run, report: Report) -> str:
    # `make demo` runs a Baton that is not on PATH.
    baton = "baton" if shutil.which("baton") else shlex.join([sys.executable, "-m", "baton"])
    tips = _TO_TRY[report.shape]
    width = max(map(len, tips))
    return "\n".join(
        [
            "The sample repository is yours to explore, and to delete:",
            f"  cd {shlex.quote(str(run.repo.worktree))}",
            *(f"  {baton} {command:{width}}  # {what}" for command, what in tips.items()),
        ]
    )


@click.command()
@click.option("--lines", is_flag=True, help="Show task lines: a handoff, a wait and a question.")
@arguments.as_json
def demo(lines: bool, as_json: bool) -> None:
    """Watch a real run on a sample repository, with scripted agents.

    It needs no key and no network, and works in a new temporary folder.
    """
    from baton.demo import stage

    watched = on_a_terminal()
    warn(_SCRIPTED)
    with (
        stage.staged("lines" if lines else "tree", pace=_STEP if watched else 0) as run,
        showing(run, history=True, hint="scripted agents · Ctrl-C ends the demo") as remark,
    ):
        report = _see_through(run, stage.ANSWER, remark, _QUESTION if watched else 0)
    tell(as_json, report, f"{summary(run.review(brief=True))}\n\n{_farewell(run, report)}")
    sys.exit(report.exit_code)
