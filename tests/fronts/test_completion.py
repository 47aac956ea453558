"""Tab, in real bash. zsh and fish are asked the way that their scripts ask."""

import re

import pytest

from tests.fronts.terminal import Terminal
from tests.harness import task

ENABLE = 'eval "$(_BATON_COMPLETE=bash_source baton)"'


@pytest.fixture
def asking(scratch):
    """The run "job" has a question open, and "night-shift" is a board that has not been run."""
    scratch.agent("""case $T.$N in
      walled.*) handoff blocked ;; sub.1) add_tasks '[{"name": "deep"}]' ;; *) work ;;
    esac""")
    scratch.plan(task("parser"), task("walled"), task("sub", type="subplanner"))
    scratch.run("--exit-on-all-done", code=1)
    scratch.board("[lines.code]\nend_node = 'ship'\nnodes.ship.task = 'Ship'", "night-shift")
    return scratch


def offers(scratch, words, shell="zsh", cwd=None):
    env = {"_BATON_COMPLETE": f"{shell}_complete", "COMP_WORDS": f"baton {words}"}
    env["COMP_CWORD"] = words.rpartition(" ")[2] if shell == "fish" else str(words.count(" ") + 1)
    done = scratch.baton(env=env, cwd=cwd)
    assert done.stderr == ""
    return done.stdout.strip()


def test_tab_in_bash_completes_commands_runs_tasks_and_questions(asking):
    with Terminal(asking, "bash", "--norc", env={"PS1": "$ "}) as terminal:
        terminal.type(f"{ENABLE}; echo ready$?\n")
        terminal.shows("ready0")
        for keys, completed in {
            "baton evi\tj\tpa\t": "baton evidence job parser",
            "baton diff job sub/\t": "baton diff job sub/deep",
            "baton answer job \t": "baton answer job q1",
            "baton line goto ni\t\t\t": "baton line goto night-shift code ship",
            "baton andon clear --workspace j\t": "baton andon clear --workspace job",
            "baton run .orchestrate/ni\t": "baton run .orchestrate/night-shift/",
        }.items():
            terminal.type(keys)
            terminal.shows(f"$ {completed}")
            terminal.type("\x15")


def test_zsh_and_fish_get_a_hint_with_each_choice(asking):
    assert offers(asking, "diff job p").split("\n") == ["plain", "parser", "landed"]
    assert re.fullmatch(r"plain,job\swaiting", offers(asking, "status j", "fish"))
    assert len(offers(asking, "answer job ").split("\n")) == 3


def test_where_there_is_nothing_to_offer_it_is_silent(scratch):
    assert offers(scratch, "status ", cwd=scratch.root) == ""
    assert offers(scratch, "diff no-such-run ") == ""


def test_a_command_does_not_load_completions_machinery(scratch):
    imported = scratch.baton("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "baton.cli.arguments" in imported
    assert "click.shell_completion" not in imported
