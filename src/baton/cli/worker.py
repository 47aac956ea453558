"""Lending this machine to runs on Temporal."""

import signal
import time

import click

from baton.cli import arguments
from baton.cli.output import say, show_json, tell


@click.command()
@click.option(
    "--slots",
    type=click.IntRange(min=1),
    default=4,
    show_default=True,
    help="How many agent turns to run at once.",
)
@click.option("--name", help="What `status` calls this host. The default is the machine's name.")
@click.option(
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME",
    help="Offer this agent, and none that is not named. The default is all that can run here.",
)
@click.option("--drain", is_flag=True, help="Drain this clone's worker, and wait for it to end.")
@arguments.as_json
def worker(
    slots: int, name: str | None, agents: tuple[str, ...], drain: bool, as_json: bool
) -> None:
    """Run turns and checks here for engines elsewhere.

    Start it in a clone whose baton.toml has a [temporal] table. Ctrl-C or SIGTERM drains it: it
    takes nothing new, finishes what it has, and exits. A second one exits at once, and leaves the
    agents running for the next worker to rejoin.
    """
    from baton.api.worker import Worker

    def log(message: str) -> None:
        if as_json:
            show_json({"at": time.time(), "message": message}, indent=0)
        else:
            say(f"{time.strftime('%H:%M:%S')}  {message}")

    this = Worker()
    if drain:
        drained = this.drain()
        tell(as_json, {"drained": drained}, "Drained." if drained else "No worker is running here.")
        return
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, lambda *_: this.wind_down())
    this.serve(slots=slots, name=name, agents=agents, say=log)
