"""models."""

import sys
from typing import TYPE_CHECKING

import click

from baton.cli import arguments
from baton.cli.output import say, show_json, warn

if TYPE_CHECKING:
    from baton.onboarding.models import Offering, Proof


def _listing(offering: "Offering") -> str:
    source = {
        "agent": "offers",
        "baton.toml": "did not list its models; baton.toml gives",
        None: "did not list its models. Planners may choose from `models` in its table",
    }[offering.source]
    heading = f"cannot run: {offering.problem}" if offering.problem else source
    used = [model for model in offering.configured if model]
    rows = [f"  {model}{'  (configured)' if model in used else ''}" for model in offering.models]
    rows += [
        f"  {model}  (configured, not listed)" for model in used if model not in offering.models
    ]
    return "\n".join([f"{offering.agent} ({offering.kind}) {heading}", *rows])


def _verdict(proof: "Proof") -> str:
    from baton.views.words import dollars

    cost = (
        "" if proof.cost_usd is None else f" ({dollars(proof.cost_usd, proof.cost_estimated, 4)})"
    )
    detail = f": {proof.detail}".replace("\n", "\n         ") if proof.detail else ""
    return f"{proof.result:<8} {proof.agent}, {proof.model or 'its default model'}{cost}{detail}"


@click.command()
@click.argument("agents", nargs=-1)
@click.option("--check", is_flag=True, help="Try each configured model once. This spends tokens.")
@arguments.as_json
def models(agents: tuple[str, ...], check: bool, as_json: bool) -> None:
    """List the models that each agent offers.

    With no AGENTS, those in baton.toml. With --check, exits 1 if a configured model fails.
    """
    from baton.api.project import Project
    from baton.onboarding.models import Models

    found = Models(Project(), agents)
    offerings, proofs = found.ask(), []
    if not as_json:
        say("\n".join(map(_listing, offerings)))
    if check:
        warn("Taking one tiny turn on each configured model. This spends tokens.")
        for proof in found.check():
            proofs.append(proof)
            if not as_json:
                say(_verdict(proof))
    if as_json:
        show_json({"agents": offerings, **({"checks": proofs} if check else {})})
    sys.exit(1 if any(proof.result == "failed" for proof in proofs) else 0)
