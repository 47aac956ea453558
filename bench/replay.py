"""Replays a project's own commits as a chain of tasks, and lists those that a gate held up.

    python -m bench.replay ../cJSON v1.7.17..v1.7.19 --check "make test"

The agent never gives a reason. A task that needs a decision is accepted, and one that still cannot
land is dropped, so that the next task brings its change too. The commands get this shell's PATH.
"""

import argparse
import os
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.harness import Scratch, task

# A task is named after its commit, whose objects the checkout borrows from the repository.
AGENT = 'git read-tree --reset -u "${T#c-}" && ok'
HELD = ("failed", "referred", "flaky")


def chain(names):
    return [task(name, dependsOn=names[:index][-1:]) for index, name in enumerate(names)]


def prepare(scratch, source, span, settings):
    """Starts the repository just before the range, and returns each task's subject by name."""
    log = scratch.git("log", "--first-parent", "--reverse", "--format=%H %s", span, cwd=source)
    commits = dict(line.partition(" ")[::2] for line in log.splitlines())
    if not commits:
        raise SystemExit(f"{span} has no commits.")
    scratch.git("fetch", "-q", "--update-shallow", str(source), [*commits][-1])
    scratch.git("reset", "-q", "--hard", f"{next(iter(commits))}^")
    scratch.env["PATH"] = os.environ["PATH"]
    scratch.agent(AGENT)
    scratch.configure(**settings)
    return {f"c-{commit[:10]}": subject for commit, subject in commits.items()}


def drive(scratch, names):
    """Runs the chain to its end. Returns what became of each task that needed a decision."""
    decided = {}
    while True:
        scratch.plan(*chain([name for name in names if decided.get(name) != "dropped"]))
        done = scratch.run(code=None)
        stuck = [name for name, each in scratch.tasks().items() if each["phase"] == "stuck"]
        if not stuck or stuck[0] not in names or decided.get(stuck[0]) == "dropped":
            print(f"The run ended with exit {done.returncode}.")
            if done.returncode:
                print(done.stdout[-2000:], done.stderr[-2000:])
            return decided
        decided[stuck[0]] = "dropped" if stuck[0] in decided else "accepted"
        if decided[stuck[0]] == "accepted":
            scratch.baton("accept", "job", stuck[0], code=None)


def report(scratch, subjects, decided):
    gates, held = Counter(), 0
    for name, subject in subjects.items():
        evidence = scratch.json("evidence", "job", name)["evidence"]
        found = {each["gate"]: each for each in reversed(evidence) if each["result"] in HELD}
        if found or name in decided:
            print(f"\n{name[2:9]} {subject} [{decided.get(name, 'landed')}]")
            held += 1
        for gate, each in found.items():
            gates[f"{gate} {each['result']}"] += 1
            lines = each["output"].splitlines()[:12]
            print(f"  {gate}: {each['result']}", *lines, sep="\n    ")
    print()
    for notice in scratch.json("status", "job")["notices"]:
        if notice["kind"] != "tests changed":
            print(f"{notice['kind']}: {notice['text']}")
    print(f"{held} of {len(subjects)} commits were held up: {dict(gates)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("range", help="such as v1.0..v1.1; only first parents are followed")
    parser.add_argument("--check", required=True)
    parser.add_argument("--setup")
    parser.add_argument("--test-report")
    settings = vars(parser.parse_args())
    source, span = settings.pop("repository").resolve(), settings.pop("range")
    with TemporaryDirectory(prefix="baton-replay-") as folder:
        scratch = Scratch(Path(folder))
        try:
            subjects = prepare(scratch, source, span, settings)
            report(scratch, subjects, drive(scratch, list(subjects)))
        finally:
            scratch.close()


if __name__ == "__main__":
    main()
