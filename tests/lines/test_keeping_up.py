"""Lines that begin at a time of day, and boards that follow their base."""

import time
from datetime import datetime

import pytest

from baton.formats.board import read_board
from baton.model import events
from baton.model.effects import Look, Turn
from tests.harness import eventually
from tests.rules.test_lines import board, say

HOUR = 3600
LOOP = 'nodes.n = {task = "Work.", next_on_done = "n"}\n'


@pytest.fixture(autouse=True)
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def timed(at, *names):
    return "".join(f'[lines.{name}]\nat = "{at}"\n{LOOP}' for name in names or "x")


def next_lap(world):
    """Wait for the next lap, and give its local time."""
    while not world.pending(Turn):
        world.wait()
        world.settle()
    return f"{datetime.fromtimestamp(world.now):%m-%d %H:%M}"


def test_a_nightly_line_takes_one_lap_on_each_night_of_a_year():
    world, laps = board(timed("30 2 * * *")), []
    for _ in range(365):
        laps.append(next_lap(world))
        world.now += 40 * 60
        say(world, "x", work="none")
    assert laps[0] == "01-16 02:30" and len({lap[:5] for lap in laps}) == 365
    assert [lap for lap in laps if not lap.endswith("02:30")] == ["03-28 03:30"]
    assert not world.state.inbox


def test_missed_times_make_one_lap_and_the_user_can_change_the_time():
    world = board(timed("0 2 * * *"))
    world.now += 72 * HOUR
    world.restart()
    world.settle()
    assert next_lap(world) == "01-18 09:00"
    say(world, "x")
    world.restart()
    assert next_lap(world) == "01-19 02:00"
    say(world, "x")
    world.send(events.EditBoard(read_board(timed("@weekly").encode(), "board.toml")))
    assert next_lap(world) == "01-24 00:00"
    say(world, "x")
    world.send(events.SteerLine("x", "goto", "n"))
    world.settle()
    assert world.pending(Turn)


def test_laps_wait_for_one_sync_but_not_for_a_person():
    world = board(timed("@daily", "x", "y"), check="check")
    world.main = world.commit({"good news"})
    world.wait()
    assert [type(each) for each in world.pending()] == [Look]
    world.settle()
    assert ["good news" in world.commits[turn.start] for turn in world.pending(Turn)] == [True] * 2

    def lap():
        say(world, "x")
        say(world, "y")
        next_lap(world)
        return sorted(turn.task for turn in world.pending(Turn))

    world.main = world.commit({"good news", "bad news"})
    assert lap() == ["sync-2"]
    repair = world.turn_of("sync-2")
    world.send(events.Cancel(["sync-2"]), world.ending(repair, "none"))
    world.settle()
    assert lap() == ["sync-3"]
    while not world.state.inbox:
        world.succeed("sync-3", work="none")
        world.settle()
    assert lap() == ["x", "y"]
    (question,) = world.state.inbox.values()
    world.send(events.Answer(question.id, "drop"))
    assert lap() == ["x", "y"]
    assert "sync-4" not in world.state.tasks


def test_a_board_follows_its_base_and_says_once_when_it_cannot(scratch):
    scratch.agent("""ls > "$NOTES/saw.$N"; echo $N > lap.txt; signal began.$N; await lap.$N
        returns autopilot complete""")
    scratch.board(f"[lines.x]\n{LOOP}")
    scratch.start()
    scratch.await_signal("began.1")

    def lap(number):
        scratch.signal(f"lap.{number - 1}")
        scratch.await_signal(f"began.{number}")
        return (scratch.notes / f"saw.{number}").read_text().split()

    def questions():
        return [each["question"] for each in scratch.json("inbox", "job")]

    news = scratch.commit({"news.txt": "News."})
    assert "news.txt" in lap(2)
    assert scratch.git("merge-base", "baton/job", "main") == news

    scratch.git("commit", "-q", "--amend", "-m", "Other words")
    scratch.commit({"later.txt": "Later."})
    assert "later.txt" not in lap(3) + lap(4)
    (said,) = questions()
    assert "rewritten. `baton sync job`" in said
    scratch.baton("sync", "job")
    assert "later.txt" in lap(5)

    scratch.git("branch", "-m", "trunk")
    lap(6)
    (said,) = questions()
    assert "main no longer exists" in said
    assert scratch.turns() == [f"n.{number}" for number in range(1, 7)]
    eventually(lambda: "no longer exists" in scratch.attention())
    assert scratch.attention().count("The lines go on without") == 2
