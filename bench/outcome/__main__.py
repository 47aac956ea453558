"""`python -m bench.outcome`."""

import json
import sys
from pathlib import Path

import click
from msgspec.structs import asdict

from baton import BatonError, Project
from bench.outcome import scoring
from bench.outcome.case import Case, output_of
from bench.outcome.solo import run_solo
from bench.outcome.trial import Trial, prepare

_case = click.argument("case")
_folder = click.argument("folder", type=click.Path(path_type=Path))
_agent = click.option("--agent", required=True, help="Any agent that Baton knows.")
_model = click.option("--model", help="The model for every role.")
_python = click.option("--python", help="Run the check with this, not in a new environment.")


@click.group()
def main() -> None:
    """Compare one agent alone with Baton, on tests that neither has seen."""


@main.command()
@_case
@_folder
@_agent
@_model
@_python
def compare(case: str, folder: Path, agent: str, model: str | None, python: str | None) -> None:
    """Prepare, run and score both sides of CASE under FOLDER."""
    solo, tree = (
        prepare(Case.read(case), folder / side, agent, model, python) for side in ("solo", "baton")
    )
    run_solo(solo)
    _print_score(solo)
    Project(tree.repo).kickoff(tree.file("goal.md").read_text()).wait()
    _print_score(tree)


@main.command("prepare")
@_case
@_folder
@_agent
@_model
@_python
def prepare_side(
    case: str, folder: Path, agent: str, model: str | None, python: str | None
) -> None:
    """Make FOLDER, with one side's repository, Baton's goal and the solo prompt."""
    trial = prepare(Case.read(case), folder, agent, model, python)
    print(trial.repo, trial.file("goal.md"), trial.file("prompt.md"), sep="\n")


@main.command()
@_folder
def base(folder: Path) -> None:
    """Mark the commit that FOLDER started from."""
    trial = Trial.open(folder)
    first = output_of("git", "rev-list", "--max-parents=0", "HEAD", cwd=trial.repo).strip()
    print(json.dumps(_counts(scoring.marks(trial, first))))


@main.command()
@_folder
def solo(folder: Path) -> None:
    """Give FOLDER's prompt to its agent."""
    run_solo(Trial.open(folder))


@main.command()
@_folder
@click.option("--started", type=float, help="When a solo agent began, in Unix seconds.")
@click.option("--finished", type=float, help="When it ended.")
def score(folder: Path, started: float | None, finished: float | None) -> None:
    """Measure a finished side. The tests that fail are listed in FOLDER/failed.txt."""
    _print_score(Trial.open(folder), started, finished)


def _print_score(trial: Trial, started: float | None = None, finished: float | None = None) -> None:
    effort, marks = scoring.score(trial, started, finished)
    trial.file("failed.txt").write_text("".join(f"{test}\n" for test in marks.failed))
    figures = {k: round(v, 2) if isinstance(v, float) else v for k, v in asdict(effort).items()}
    print(json.dumps(figures | _counts(marks)), flush=True)


def _counts(marks: scoring.Marks) -> dict[str, int]:
    return {name: count for name, count in asdict(marks).items() if name != "failed"}


if __name__ == "__main__":
    try:
        main()
    except BatonError as error:
        sys.exit(f"error: {error}")
