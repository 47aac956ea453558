"""Kill engines, supervisors and agents at random, and count what is dropped, doubled or lost.

    make crash                      10,000 kills
    make crash ARGS="--kills 50 --seed 7"

Each episode is a tree, a board, comments on a finished run or a queue of goals, in a scratch
repository, driven to its end through the CLI.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from baton import Project
from baton.model.records import RoundRecord
from baton.store.home import Home
from tests.crash.queue_episode import queue_episode
from tests.harness import Scratch, task

# An attempt says that it has started, writes a file of its own, and says that it has written it.
ATTEMPT = """echo $BATON_ATTEMPT >> $NOTES/started
mine() {
  mkdir -p work; echo $BATON_ATTEMPT > work/$BATON_ATTEMPT
  echo $BATON_ATTEMPT >> $NOTES/wrote; sleep 0.1
}
"""
TREE = (
    ATTEMPT
    + """
publish() { grep -q '"name"' "$BATON_PLAN" && ok || add_tasks "$(cat $NOTES/$1)"; }
retry() {
  edit_plan 'plan["decisions"] = [{"task": t["name"], "action": "retry"} for t in plan["tasks"]]'
}
case $BATON_ROLE in
  *planner) ! grep -q 'needs a decision$' $NOTES/prompt.$T.$N || retry; publish $T ;;
  verifier) sleep 0.05; verdict unit-test-verified; printf '## Winner\\ncandidate-2\\n' ;;
  *) mine; echo $T > $T.txt; ok ;;
esac"""
)
ROOT_TASKS = """[{"name": "a", "group": "ab"}, {"name": "b", "group": "ab"}, {"name": "c"},
  {"name": "i", "candidates": 2},
  {"name": "d", "dependsOn": ["a", "b"]},
  {"name": "v", "type": "verifier", "verifies": "c"}, {"name": "sub", "type": "subplanner"},
  {"name": "e", "dependsOn": ["d", "sub"]}]"""
SUB_TASKS = '[{"name": "f"}, {"name": "g"}, {"name": "h", "dependsOn": ["f"]}]'
TREE_TURNS = [
    *(f"{n}.1" for n in "abcdefghiiv"),
    "choose-1.1",
    "root.1",
    "root.2",
    "sub.1",
    "sub.2",
]

REVISIONS = (
    ATTEMPT
    + """mine; echo $T > $T.txt; case $T in revise-*) await sent ;; esac
for each in $(grep -o 'comment-[0-9]' $NOTES/prompt.$T.$N); do : > $each.done; done; ok"""
)

QUIET_START = 0.2

LINES = ["ui", "code", "verify", "scout", "archive"]
WAITS_FOR = {"ui": "code", "verify": "ui", "code": None, "scout": None, "archive": "verify"}
BOARD = (
    ATTEMPT
    + """mine
[ $N = 1 ] && returns autopilot partial || returns autopilot complete"""
)


def board(nodes):
    """Five lines, with waits between them. Each node takes two rounds."""
    text = "max_turns_per_day = 9999\n"
    for line in LINES:
        text += f'[lines.{line}]\nend_node = "{line}-{nodes - 1}"\n'
        for n in range(nodes):
            onward = f', next_on_done = "{line}-{n + 1}"' if n < nodes - 1 else ""
            after = f', after = ["{other}/{other}-{n}"]' if (other := WAITS_FOR[line]) else ""
            text += f'nodes.{line}-{n} = {{owner = "{line}", task = "Go"{onward}{after}}}\n'
    return text


class Episode:
    def __init__(self, scratch, rng, victims, tally, longest_life=0.25):
        self.scratch, self.rng, self.victims, self.tally = scratch, rng, victims, tally
        self.longest_life = longest_life
        self.home = Home(scratch.repo / ".git", "job")
        scratch.configure(
            check="test -f README.md", max_turns=9999, sandbox=rng.choice(["auto", "off"])
        )

    def tree(self):
        (self.scratch.notes / "root").write_text(ROOT_TASKS)
        (self.scratch.notes / "sub").write_text(SUB_TASKS)
        self.scratch.agent(TREE)
        self.scratch.baton("kickoff", "job: Survive")
        self.drive()
        self.tally["dropped"] += len({f"{name}.txt" for name in "abcdefghi"} - self.scratch.files())
        self.audit(TREE_TURNS)

    def lines(self, nodes=2):
        self.scratch.agent(BOARD)
        self.scratch.board(board(nodes))
        self.drive()
        rounds = [each for _, each in self.run().history(RoundRecord)]
        names = [f"{line}-{n}" for line in LINES for n in range(nodes)]
        completed = Counter(r.node for r in rounds if r.returned.goal_status == "complete")
        self.tally["rounds"] += len(rounds)
        self.tally["dropped"] += len(set(names) - set(completed))
        self.tally["duplicated"] += completed.total() - len(completed)
        memory = "".join(day.read_text() for day in self.scratch.workspace().glob("memory/*"))
        self.tally["duplicated"] += abs(memory.count("\n## ") - len(rounds))
        self.audit([f"{name}.{turn}" for name in names for turn in (1, 2)])

    def revisions(self):
        """Comments on a finished run, each sent again for as long as its command is killed."""
        scratch, comments = self.scratch, [f"comment-{n}" for n in range(4)]
        scratch.agent(REVISIONS)
        scratch.plan(task("a"), task("b"))
        scratch.run()
        places = [[], ["--task", "a"], ["--at", "b.txt:1"], []]
        for text, place in zip(comments, places, strict=True):
            while True:
                command = scratch.start("revise", "job", text, *place)
                with suppress(subprocess.TimeoutExpired):
                    command.wait(self.rng.expovariate(1))
                command.kill()
                if command.wait() == 0:
                    break
                assert command.returncode == -9, self.log()
                self.tally["killed command"] += 1
        scratch.signal("sent")
        self.drive()
        answered = Counter(
            each.text for each in self.run().feedback() if each.outcome == "answered"
        )
        done = {name.removesuffix(".done") for name in scratch.files()}
        self.tally["dropped"] += len(set(comments) - (done & answered.keys()))
        self.tally["duplicated"] += answered.total() - len(answered)
        self.audit(scratch.turns())

    def queue(self):
        queue_episode(self.scratch, self.rng, self.tally)

    def run(self):
        return Project(self.scratch.repo).open("job")

    def drive(self):
        """Keep `baton run` going until it exits 0, killing something every moment or so."""
        engine, slowness = None, 1
        while engine is None or engine.poll() != 0:
            if engine is None or engine.returncode is not None:
                assert engine is None or engine.returncode in (-9, 1, 2), self.log()
                if engine and engine.returncode > 0:
                    self.answer()
                engine = self.scratch.start()
                # Most kills should find it at work, and some while it starts.
                patient, began = self.rng.random() < 0.85, time.monotonic()
                while patient and engine.poll() is None and not self.home.is_live():
                    time.sleep(0.01)
                # On a busy machine it needs longer to get anywhere, as it did to start.
                slowness = max(1, (time.monotonic() - began) / QUIET_START) if patient else slowness
            time.sleep(self.rng.uniform(0, self.longest_life * slowness))
            self.kill(self.rng.choice(self.victims), engine)
        assert "Traceback" not in self.log(), self.log()

    def log(self):
        logs = [self.scratch.root / "background.log", self.home.log]
        return "".join(path.read_text() for path in logs if path.exists())

    def answer(self):
        """A task whose attempts were killed twice in a row asks what to do. Nothing else may."""
        report = self.run().report()
        assert not report.dropped
        assert self.victims != ["engine"], report.inbox
        assert report.inbox or report.status == "running", self.log()
        for question in report.inbox:
            # On a slow machine, one supervisor after another may be killed before it has begun.
            signs = ("died", "killed", "keeps dying: no cause given")
            assert any(sign in question.question for sign in signs), question
            self.scratch.baton("answer", "job", question.id, "retry", code=None)

    def kill(self, victim, engine):
        if victim == "engine":
            # Its restarter would bring a background engine back, so it goes too.
            found = self.scratch.processes(
                lambda c: "baton.background.engine_restarter" in c or c[-2:] == ["run", "job"]
            )
        elif victim == "supervisor":
            found = self.scratch.processes(lambda command: "baton.runners.launcher" in command)
        else:
            script = str(self.scratch.root / "agent.sh")
            found = self.scratch.processes(lambda command: command == ["/bin/sh", script])
        if found and victim != "engine":
            found = [self.rng.choice(found)]
        killed = False
        for process in found:
            with suppress(psutil.Error):
                process.kill()
                killed = True
        if victim == "engine":
            killed = engine.wait() == -9
        self.tally[f"killed {victim}"] += killed

    def audit(self, expected_turns):
        scratch, tally = self.scratch, self.tally
        started = (scratch.notes / "started").read_text().split()
        tally["attempts"] += len(started)
        tally["duplicated"] += len(started) - len(set(started))
        # A candidate that was not chosen keeps its work on its branch.
        rivals = scratch.git("branch", "--format=%(refname)", "--list", "*-candidate-*").split()
        landed = set(scratch.git("grep", "-h", ".", "baton/job", *rivals, "--", "work").split())
        tally["lost bytes"] += sum(
            len(each) + 1 for each in set((scratch.notes / "wrote").read_text().split()) - landed
        )
        if self.victims == ["engine"]:
            tally["dropped"] += (Counter(expected_turns) - Counter(scratch.turns())).total()
            tally["duplicated"] += (Counter(scratch.turns()) - Counter(expected_turns)).total()
        scratch.git("fsck", "--no-dangling")


def kills(tally):
    return sum(number for name, number in tally.items() if name.startswith("killed"))


def faults(tally):
    return {name: tally[name] for name in ("dropped", "duplicated", "lost bytes", "over the limit")}


def campaign(folder, wanted, seed, victims, shapes=("tree", "lines", "revisions", "queue")):
    rng, tally = random.Random(seed), Counter()
    while kills(tally) < wanted:
        scratch = Scratch(folder / f"episode-{tally['episodes']}")
        try:
            episode = Episode(scratch, rng, victims, tally)
            getattr(episode, shapes[tally["episodes"] % len(shapes)])()
        finally:
            scratch.close()
        if any(faults(tally).values()):
            print(f"A fault in {scratch.root}, which is kept. Turns: {sorted(scratch.turns())}")
            return tally
        shutil.rmtree(scratch.root)
        tally["episodes"] += 1
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=10_000)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    root, victims = tempfile.mkdtemp(prefix="baton-crash-"), ["engine", "supervisor", "agent"]
    share = -(-options.kills // options.jobs)
    with ProcessPoolExecutor(options.jobs) as pool:
        parts = [
            pool.submit(campaign, Path(root, str(n)), share, options.seed + n, victims)
            for n in range(options.jobs)
        ]
    result = sum((part.result() for part in parts), Counter())
    if not any(faults(result).values()):
        shutil.rmtree(root)
    for name, number in sorted({**result, **faults(result), "kills": kills(result)}.items()):
        print(f"{name:18} {number}")
    sys.exit(any(faults(result).values()))
