"""The repository's queue: order, places, bases, and goals that cannot start."""

import json
import random

import pytest

from baton import BatonError, Project
from tests.harness import eventually

# Each goal is "NAME: ...". Its worker says that it has begun, and waits to be let go.
HELD = """me=$(basename "$BATON_WORKSPACE")
echo $me >> $NOTES/began; signal $me.$N; await go.$me.$N
if [ -e $NOTES/signal.stuck.$me.$N ]; then handoff blocked; else work; fi"""
NOTIFY = "cat >> $NOTES/told"
PACED = """[lines.x]
every = "1d"
nodes.n = {task = "Go", next_on_done = "n"}"""


def failures(scratch):
    (path := scratch.notes / "told").touch()
    told = map(json.loads, path.read_text().splitlines())
    return [(each["slug"], each["text"]) for each in told if each["event"] == "failed"]


def began(scratch):
    return (scratch.notes / "began").read_text().split()


def test_a_night_with_one_place(scratch):
    scratch.agent(HELD)
    scratch.configure(max_runs=1, check="test -f README.md", notify=NOTIFY)
    project = Project(scratch.repo)

    def queue(goal, *flags, code=0):
        return scratch.baton("kickoff", "--queue", "--solo", goal, *flags, code=code)

    # A direct run starts at once, and the queue waits for it.
    scratch.baton("kickoff", "--solo", "direct: Go")
    scratch.git("branch", "doomed")
    queue("lost: Go", "--ref", "doomed")
    for name in ("last", "unwanted", "asks"):
        queue(f"{name}: Go")
    assert json.loads(queue("last: Go").stdout) == {"queued": "g2", "run": None, "adopted": True}
    assert "nowhere is not a branch" in queue("bad: Go", "--ref", "nowhere", code=2).stderr
    scratch.baton("queue", "move", "g4", "2")
    scratch.baton("queue", "remove", "g3")
    assert [each["id"] for each in scratch.json("queue")] == ["g1", "g4", "g2"]

    # Goals keep the branch and the settings that they were queued with, and get its new commits.
    scratch.git("branch", "-D", "doomed")
    scratch.commit({"new.txt": "New"})
    scratch.git("switch", "-qc", "elsewhere")
    scratch.commit({"other.txt": "Other"})
    (scratch.repo / "baton.toml").rename(scratch.root / "baton.toml")
    scratch.await_signal("direct.1")
    assert [run.slug for run in project.runs()] == ["direct"]

    # A run that needs a person gives up its place, and waits for one when it is answered.
    for name in ("go.direct.1", "stuck.asks.1", "go.asks.1"):
        scratch.signal(name)
    scratch.await_signal("last.1")
    scratch.baton("answer", "asks", "q1", "Try again")
    assert "give up its place" in project.open("asks").task("work").why
    assert began(scratch) == ["direct", "asks", "last"]
    assert "has started, as last" in scratch.baton("queue", "remove", "g2", code=2).stderr
    screen = scratch.baton("status").stdout
    for words in (
        "Needs you:\n  g1  lost: Go (from doomed) cannot start: The base doomed is not a branch",
        "Running (1 of 1 place taken):\n  asks",
        "Finished:\n  direct  done, ready on baton/direct",
    ):
        assert words in screen
    [(slug, text)] = failures(scratch)
    assert slug is None and text.startswith("g1: lost: Go (from doomed) cannot start: The base")
    scratch.baton("queue", "run", "--max-runtime-sec", "0", code=100)

    scratch.signal("go.last.1")
    scratch.signal("go.asks.2")
    scratch.baton("queue", "run", code=2)
    assert began(scratch) == ["direct", "asks", "last", "asks"]
    assert scratch.files("baton/last") == {"README.md", "new.txt", "work.txt"}
    assert project.open("last").report().check_passes

    scratch.git("branch", "doomed", "main")
    scratch.signal("go.lost.1")
    scratch.baton("queue", "run")
    assert (project.queue.get("g1").run, project.unfinished()) == ("lost", [])
    eventually(lambda: not scratch.processes(), "every process to exit")


def test_a_board_between_laps_and_a_run_with_no_engine_block_nothing(scratch):
    scratch.agent(f"""case $BATON_ROLE in
      planner) printf '%s' '{PACED}' > "$BATON_PLAN"; ok ;;
      *) [ -n "$BATON_LINE" ] && returns autopilot complete && exit; signal held; await go; work ;;
    esac""")
    scratch.configure(max_runs=1, notify=NOTIFY)
    scratch.baton("kickoff", "--queue", "--lines", "board: Go")
    scratch.baton("kickoff", "--queue", "--solo", "job: Go")
    scratch.await_signal("held")

    # Its engine dies, and the next cannot start, because its settings are broken.
    good = (scratch.repo / "baton.toml").read_text()
    scratch.write({"baton.toml": "max_runs = 0"})
    for process in scratch.processes(lambda command: "job" in command):
        process.kill()
    assert "job  stopped: " in scratch.baton("queue", "run", code=2).stdout
    slug, text = eventually(lambda: failures(scratch))[0]
    assert slug == "job" and "max_runs" in text
    scratch.write({"baton.toml": good})
    scratch.signal("go")
    scratch.baton("queue", "run")
    assert scratch.turns().count("work.1") == 1


def test_the_queues_limits_follow_edits_and_not_the_branch_that_is_checked_out(scratch):
    def limits():
        now = Project(scratch.repo).status()
        return now.max_runs, now.budget_usd_per_day

    scratch.agent(HELD)
    for branch, settings in [("old", {"max_runs": 5}), ("new", {"budget_usd_per_day": 9})]:
        scratch.git("switch", "-qc", branch)
        scratch.configure(**{"max_runs": 1, **settings})
        scratch.commit({"baton.toml": (scratch.repo / "baton.toml").read_text()})
    scratch.baton("kickoff", "--queue", "--solo", "first: Go")
    scratch.git("switch", "-q", "old")
    assert "The queue keeps" in scratch.baton("kickoff", "--queue", "--solo", "second: Go").stderr
    scratch.baton("kickoff", "--solo", "direct: Go")
    scratch.await_signal("direct.1")
    scratch.await_signal("first.1")
    assert limits() == (1, 9)

    for process in scratch.processes(lambda words: "queue_runner" in " ".join(words)):
        process.kill()
    eventually(lambda: not Project(scratch.repo).status().queue_is_live)
    assert "Needs you:\n  queue  Nothing is working" in scratch.baton("status").stdout
    scratch.configure(max_runs=3)
    scratch.baton("resume")
    scratch.await_signal("second.1")
    assert limits() == (3, None)


def test_a_key_is_queued_once_and_entries_keep_any_order(scratch, monkeypatch):
    monkeypatch.setattr("os.environ", scratch.env)
    queue, rng = Project(scratch.repo).queue, random.Random(1)
    order = [queue.add("The same", key=f"issue-{n}", start=False).entry.id for n in range(6)]
    while order:
        entry, position = order.pop(rng.randrange(len(order))), rng.randint(1, 9)
        if rng.random() < 0.8:
            queue.move(entry, position)
            order.insert(position - 1, entry)
        else:
            with pytest.raises(BatonError, match="no goal g99"):
                queue.remove([entry, "g99"])
            queue.remove([entry])
        assert [each.id for each in queue.entries()] == order
    again = queue.add("Other words", key="issue-2")
    assert (again.adopted, again.entry.state, queue.entries()) == (True, "removed", [])
    assert again.entry == queue.find("issue-2") == queue.keyed("issue-")[2]
