"""The live view, in a real pseudo-terminal; and the plain lines that stand in for it."""

import re
import signal

import pytest

from tests.fronts.terminal import TAKEN, Terminal
from tests.harness import eventually, task

HOLD = 'echo "thinking about $T" >&2; await go; work'
BOARD = """
[lines.code]
end_node = "ship"
nodes.build = {owner = "coder", task = "Build", next_on_done = "review"}
nodes.review = {owner = "critic", task = "Review", next_on_done = "ship"}
nodes.ship = {task = "Ship"}

[lines.docs]
end_node = "write"
nodes.write = {owner = "writer", task = "Write", after = ["code/ship"]}
"""


def row(lines, name):
    return next(line for line in lines if re.match(rf"[│├└ ]*. {name} ", line))


@pytest.fixture
def held(scratch):
    """A run of two tasks, whose agents hold on until the signal "go"."""
    scratch.agent(HOLD)
    scratch.configure(check="true")
    scratch.plan(task("first"), task("second", dependsOn=["first"]))
    return scratch


def test_it_follows_a_run_and_leaves_the_summary_on_a_clean_terminal(held):
    with Terminal(held, "baton", "run", "job") as terminal:
        lines = terminal.shows("thinking about first", "Ctrl-C")
        assert re.fullmatch(r"job  running +[\d.]+s · 1 turn · cost unknown", lines[0])
        assert "0 of 2 done · 1 working · 1 waiting" in lines[2]
        assert "waits for first" in row(lines, "second")
        held.signal("go")
        assert terminal.wait() == 0
        assert terminal.is_as_it_was()
        assert "second: landed" in terminal.afterwards()
        assert terminal.afterwards().endswith("To take the result: git merge baton/job\n")


def test_kickoff_shows_tasks_under_their_planners(scratch):
    scratch.agent(f"""case $T in
      root) add_tasks '[{{"name": "api", "type": "subplanner"}}]' ;;
      api) add_tasks '[{{"name": "routes"}}]' ;;
      *) {HOLD} ;;
    esac""")
    with Terminal(scratch, "baton", "kickoff", "job: Serve it") as terminal:
        lines = terminal.shows("thinking about routes", "sleeps on routes", "Ctrl-C")
        assert row(lines, "api").startswith("└ ○ api ")
        assert row(lines, "routes").startswith("  └ ")
        assert "UNCHECKED" in lines[-1]


def test_a_board_shows_each_line_at_its_node(scratch):
    scratch.agent(f"case $T in build) returns autopilot complete ;; *) {HOLD} ;; esac")
    scratch.board(BOARD)
    with Terminal(scratch, "baton", "run", "job") as terminal:
        lines = terminal.shows("thinking about review", "Ctrl-C")
        assert re.search("●─◉─○ review +critic +thinking", row(lines, "code"))
        assert "waits for code/ship" in row(lines, "docs")


def test_of_500_tasks_it_shows_those_that_matter_and_counts_the_rest(scratch):
    scratch.agent(f"case $T in walled) handoff blocked ;; *) {HOLD} ;; esac")
    waiting = [task(f"later-{n}", dependsOn=["busy"]) for n in range(498)]
    scratch.plan(*waiting, task("busy"), task("walled"))
    with Terminal(scratch, "baton", "run", "job", "--exit-on-all-done") as terminal:
        lines = terminal.shows("thinking about busy", "Needs you", "baton answer job q1", "Ctrl-C")
        assert "0 of 500 done · 1 working · 1 stuck · 498 waiting" in lines[2]
        assert lines[4] == "▌ Needs you"
        assert row(lines, "walled").startswith("! ")
        hidden = 498 - sum("later-" in line for line in lines)
        assert f"… {hidden} more: {hidden} waiting" in lines

        terminal.resize(50, 16)
        eventually(lambda: re.fullmatch("job .* cost unknown", terminal.lines()[0]))
        terminal.shows("Needs you", "thinking")
        terminal.resize(132, 50)
        eventually(lambda: terminal.lines()[49].endswith("Ctrl-C leaves agents running"))
        lines = terminal.shows("thinking about busy", "later-20")
        assert len(lines[0]) == 131
        assert sum("busy" in line and "thinking" in line for line in lines) == 1


def test_an_agents_words_stay_text_and_keep_to_their_column(scratch):
    scratch.agent(r"""case $T in
      markup) echo '[/bold] [red]x :smile:' ;;
      escapes) printf '\033]0;owned\007\033[2J\302\233z\n' ;;
      wide) for n in $(seq 40); do printf '正在写'; done; echo ;;
    esac >&2; await go""")
    scratch.plan(task("markup"), task("escapes"), task("wide"))
    with Terminal(scratch, "baton", "run", "job") as terminal:
        lines = terminal.shows("[/bold] [red]x :smile:", r"\x1b]0;owned\x07", "正在写", "Ctrl-C")
        assert terminal.screen.title == ""
        assert b"\x1b[2J" not in terminal.raw
        assert "…" in row(lines, "wide")
        for name in ("markup", "escapes", "wide"):
            cells = terminal.screen.buffer[lines.index(row(lines, name))]
            assert cells[78].data == "s", "each row's time ends in the same column"


def test_ctrl_c_gives_the_terminal_back_and_says_how_to_go_on(held):
    with Terminal(held, "baton", "run", "job") as terminal:
        terminal.shows("thinking about first")
        terminal.type("stray keys\x03")
        assert terminal.wait() == 130
        assert terminal.is_as_it_was()
        assert b"stray" not in terminal.raw
        assert "`baton run job`" in terminal.afterwards()


def test_being_terminated_gives_the_terminal_back(held):
    with Terminal(held, "baton", "run", "job") as terminal:
        terminal.shows("thinking about first")
        terminal.process.terminate()
        assert terminal.wait() == -signal.SIGTERM
        assert terminal.is_as_it_was()


def test_ctrl_z_gives_the_terminal_back_until_fg(held):
    with Terminal(held, "bash", "--norc") as terminal:
        terminal.type("baton run job\n")
        terminal.shows("thinking about first")
        terminal.type("\x1a")
        eventually(lambda: terminal.is_given_back() and "Stopped" in terminal.afterwards())
        terminal.type("fg\n")
        eventually(lambda: terminal.lines() and terminal.raw.count(TAKEN) == 2)
        held.signal("go")
        terminal.shows("To take the result")
        assert terminal.is_given_back()


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_no_color_keeps_the_view_and_drops_its_colours(held, env, coloured):
    with Terminal(held, "baton", "run", "job", env=env) as terminal:
        terminal.shows("thinking about first")
        assert bool(re.search(rb"\x1b\[(\d+;)*[349]\d[;m]", terminal.raw)) == coloured


@pytest.mark.parametrize(
    "command",
    ["TERM=dumb baton run job", "baton run job | cat", "set -m; baton run job & wait"],
)
def test_without_a_terminal_of_its_own_it_prints_plain_lines(held, command):
    held.signal("go")
    with Terminal(held, "bash", "-c", command) as terminal:
        assert terminal.wait() == 0
        assert b"\x1b" not in terminal.raw
        assert re.search(rb"\n\d\d:\d\d:\d\d second: landed\r\n", terminal.raw)


def test_piped_output_does_not_load_rich(held):
    held.signal("go")
    imported = held.baton("run", "job", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "baton.cli.progress" in imported
    assert not re.search(r"\| +rich\b", imported)
