"""claim and report."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import click
import msgspec

from baton.api.project import open_run
from baton.cli import arguments
from baton.cli.output import tell, warn, warn_all
from baton.views import words

if TYPE_CHECKING:
    from baton.api.external import ClaimedTurn, Claims, ClaimsOverview, Reported

_NOT_YET = 100
_timeout = click.option(
    "--timeout-sec", type=click.FloatRange(min=0), help="Stop waiting after this long."
)


def _claims(ws: str) -> "Claims":
    from baton.api.external import Claims

    return Claims(open_run(ws))


def _instructions(claimed: "ClaimedTurn") -> str:
    from baton.agents import templates

    variables = claimed.variables
    steps = templates.fill(
        "claim",
        id=claimed.id,
        task=claimed.task,
        role=claimed.role,
        checkout=shlex.quote(claimed.checkout),
        variables=" ".join(f"{name}={shlex.quote(text)}" for name, text in variables.items()),
        lease=words.duration(claimed.lease_seconds),
        # Unlike the slug, the path also works from inside the checkout.
        workspace=shlex.quote(variables["BATON_WORKSPACE"]),
    )
    return f"{steps}\n{claimed.prompt}"


def _nothing(standing: "ClaimsOverview") -> list[str]:
    slug = standing.run
    if standing.status != "running":
        how = {"waiting": "needs you", "failed": "cannot start"}
        return [f"Nothing to claim: {slug} {how.get(standing.status, f'is {standing.status}')}."]
    out = [f"{claim}  {task}" for claim, task in standing.claimed.items()]
    more = "Work is waiting" if standing.unclaimed else "Nothing to claim yet"
    return [
        f"{more}. `baton claim {slug} --wait` takes the next turn.",
        *words.section("Claimed, and not yet reported", out),
    ]


def _conclude(
    claims: "Claims", claimed: "ClaimedTurn | None", reported: "Reported | None", as_json: bool
) -> NoReturn:
    warn_all(claims.run.notices)
    standing, lines = claims.standing(), []
    if reported:
        gates = reported.gates if reported.settled else [*reported.gates, "still going"]
        lines += [f"{reported.task}: {reported.outcome}", *words.section("Gates", gates), ""]
    for question in standing.inbox:
        lines += [question.question, f"  baton answer {standing.run} {question.id} TEXT", ""]
    lines += [_instructions(claimed)] if claimed else _nothing(standing)
    value = {
        **({"reported": reported} if reported else {}),
        **msgspec.to_builtins(standing),
        **(msgspec.to_builtins(claimed) if claimed else {"id": None}),
    }
    tell(as_json, value, "\n".join(lines))
    if claimed or standing.status == "done":
        sys.exit(0)
    held = any(question.kind == "agent" for question in standing.inbox)
    if standing.status != "running" or held or (reported and reported.trouble):
        sys.exit(2 if standing.status == "failed" else 1)
    sys.exit(0 if reported else _NOT_YET)


@click.command()
@arguments.workspace
@click.option("--wait", is_flag=True, help="Wait for a turn, for as long as the run can move.")
@_timeout
@click.option("--agent", help="Only this external agent's turns.")
@click.option("--renew", metavar="ID", help="Start this claim's lease again, and print it.")
@arguments.as_json
def claim(
    ws: str,
    wait: bool,
    timeout_sec: float | None,
    agent: str | None,
    renew: str | None,
    as_json: bool,
) -> None:
    """Take a turn of an external agent, to do it yourself.

    Exits 0 with a claim, or when the run is done; 1 if it needs you; 100 if there is nothing yet.
    """
    claims = _claims(ws)
    if renew is not None:
        _conclude(claims, claims.renew(renew), None, as_json)
    _conclude(claims, claims.claim(agent=agent, wait=wait, max_seconds=timeout_sec), None, as_json)


@click.command()
@arguments.workspace
@click.argument("claim_id", metavar="ID")
@click.option("--file", type=click.File("rb"), default="-", help="The reply.  [default: stdin]")
@click.option("--no-claim", is_flag=True, help="Do not claim the next turn.")
@_timeout
@arguments.as_json
def report(
    ws: str, claim_id: str, file: BinaryIO, no_claim: bool, timeout_sec: float | None, as_json: bool
) -> None:
    """Hand in a claim's reply, wait for the gates, and claim the next.

    Exits 2, having changed nothing, if the claim has ended or has been reported already.
    """
    claims = _claims(ws)
    if file.isatty():
        warn("Type the reply, then Ctrl-D.")
    reply = file.read().decode("utf-8-sig", errors="replace")
    source = None if file.fileno() == 0 else Path(file.name)
    reported, claimed = claims.report(
        claim_id, reply, source=source, claim_next=not no_claim, max_seconds=timeout_sec
    )
    _conclude(claims, claimed, reported, as_json)
