"""init, doctor and validate."""

import sys
from typing import Any

import click

from baton.cli import arguments
from baton.cli.output import table, tell, warn
from baton.errors import InvalidFileError


@click.command()
@click.option("--force", is_flag=True, help="Replace a baton.toml that is there.")
@arguments.as_json
def init(force: bool, as_json: bool) -> None:
    """Write a baton.toml, with a set-up, check and test report from the project's own files."""
    from baton.api.project import Project
    from baton.onboarding.init import init as write_config

    wrote = write_config(Project(), force=force)
    found = {"agent": wrote.agent, "setup": wrote.setup, "check": wrote.check}
    found |= {"test_report": wrote.test_report} if wrote.test_report else {}
    rows = table([(f"  {key}", value or "(none found)") for key, value in found.items()])
    lines = [f"Wrote {wrote.path}. Look it over, then run `baton doctor --run`.", rows]
    if wrote.left_out:
        lines.append("CI also runs these. Add to `check` any that should hold work back:")
        lines += [f"  {each.command}  ({each.file})" for each in wrote.left_out]
    tell(as_json, wrote, "\n".join([*lines, *wrote.notes]))


@click.command()
@click.option("--run", is_flag=True, help="Also try the set-up and check, in an empty checkout.")
@arguments.as_json
def doctor(run: bool, as_json: bool) -> None:
    """Check that a run could start here. Exits 2 if not."""
    from baton.onboarding.doctor import doctor as examine

    if run and sys.stderr.isatty():
        warn("Trying the set-up and the check on your last commit...")
    findings = examine(run=run)
    tell(as_json, findings, table([(each.level, each.subject, each.message) for each in findings]))
    sys.exit(2 if any(each.level == "error" for each in findings) else 0)


def _understood(found: dict[str, Any]) -> list[tuple[str, ...]]:
    match found["kind"]:
        case "plan":
            return [
                (
                    task["name"],
                    task["type"],
                    ", ".join(filter(None, [task.get("verifies"), *task.get("dependsOn", [])])),
                )
                for task in found["tasks"]
            ]
        case "state":
            return [(task["name"], task["type"], task["status"]) for task in found["tasks"]]
        case "board":
            return [(name, ", ".join(line["nodes"])) for name, line in found["lines"].items()]
    if found.get("measurements"):
        found = found | {
            "measurements": "; ".join(f"{m['name']} = {m['after']}" for m in found["measurements"])
        }
    return [
        (
            key,
            ", ".join(value)
            if isinstance(value, list | dict)
            else "-"
            if value is None
            else str(value),
        )
        for key, value in found.items()
        if key not in ("kind", "readable")
    ]


@click.command()
@click.argument("file")
@arguments.as_json
def validate(file: str, as_json: bool) -> None:
    """Say what Baton makes of a plan, board, state, config or reply.

    Exits 2 for a file that it would refuse.
    """
    from baton.onboarding import validation

    try:
        found = validation.validate(file)
    except InvalidFileError as error:
        tell(as_json, {"valid": False, "errors": error.problems}, "")
        raise
    verdict = "a valid" if found.get("readable", True) else "an unreadable"
    rows = table([(f"  {first}", *rest) for first, *rest in _understood(found)])
    tell(as_json, found, f"{file} is {verdict} {found['kind']}.\n{rows}".rstrip())
