"""Runs as users have them: with a set-up and a check, and in large repositories."""

from bench.engine import SUCCEED
from bench.rig import independent, rig, row, run


def slow_commands():
    """16 tasks in 4 slots. The agent, the set-up and the check take 2 s each."""
    settings = {
        "setup": "echo x >> $NOTES/setups; sleep 2; mkdir -p deps; : > deps/x",
        "setup_inputs": [".gitignore"],
        "check": "echo x >> $NOTES/checks; sleep 2",
    }
    with rig(agent=f"#!/bin/sh\nsleep 2; {SUCCEED}", max_parallel_checks=2, **settings) as scratch:
        scratch.plan(*independent(16))
        took = run(scratch)
        setups, checks = (
            len((scratch.notes / n).read_text().split()) for n in ("setups", "checks")
        )
    figure = f"{setups} set-ups, {checks} checks, {took:.1f} s; {took / 8:.2f}x the agents' 8 s"
    holds = setups <= 8 and checks <= 10 and took <= 24
    yield row("16 tasks in 4 slots, all commands 2 s", figure, "8, 10 and 3x", holds)
