"""Goals from where they are: a file, stdin, a package's folder, and with files attached."""

import json
import os

import pytest

from baton import BatonError, Project
from baton.model.origin import Origin
from baton.store import origins

PICTURE = b"\x89PNG\r\n\x1a\n\x00\xff"


def test_a_goal_is_read_from_a_file_or_stdin_and_a_files_name_is_no_goal(scratch, monkeypatch):
    scratch.agent("await go; work")
    goal = "job: Größen\n\n- one\n- two"
    saved = "\ufeff" + goal.replace("\n", "\r\n") + "\r\n"
    (scratch.repo / "goal.md").write_bytes(saved.encode())
    (scratch.repo / "wide.md").write_bytes(goal.encode("utf-16"))
    scratch.baton("kickoff", "--solo", "--file", "goal.md")
    assert scratch.json("kickoff", "--solo", "-", stdin=saved)["adopted"]
    assert Project(scratch.repo).open("job").report().goal == goal

    for words, cause in [
        (["goal.md"], "`baton kickoff --file PATH`"),
        (["--file", "wide.md"], "wide.md is not UTF-8 text"),
        (["--file", "goal.md", "More"], "not both"),
        (["-"], "The goal is empty"),
    ]:
        assert cause in scratch.baton("kickoff", *words, code=2).stderr

    monkeypatch.setattr("os.environ", scratch.env)
    project = Project(scratch.repo)
    (scratch.root / "huge").touch()
    os.truncate(scratch.root / "huge", 17 << 20)
    scratch.write({"docs/Goal.md": ""})
    twins = [scratch.repo / "goal.md", scratch.repo / "docs/Goal.md"]
    for text, attach, cause in [
        (" goal.md\n", [], "is a file's name"),
        ("-", [], "not a goal"),
        ("Go", [scratch.root / "absent"], "absent cannot be attached: No such file"),
        ("Go", [scratch.repo], "Is a directory"),
        ("Go", [scratch.root / "huge"], "over 16 MB"),
        ("Go", twins, "Two attachments are named"),
    ]:
        for start in (project.kickoff, project.queue.add):
            with pytest.raises(BatonError, match=cause):
                start(text, attach=attach)
    assert [run.slug for run in project.runs()] == ["job"]


def test_every_agent_has_the_attachments_and_knows_the_package(scratch):
    scratch.commit({"packages/shop/main.py": ""})
    here = scratch.repo / "packages/shop/node_modules"
    here.mkdir()
    shot = here / "Shot at 1.02\u202fPM.png"
    shot.write_bytes(PICTURE)
    (here / "plan.json").write_text("A spec.")
    scratch.configure(max_runs=1)
    scratch.agent(r"""cd .orchestrate/*/attachments 2>/dev/null || { await go; work; exit; }
    cat Shot-at-1.02-PM.png plan.json > "$NOTES/saw.$T.$N"; echo Mine > plan.json; cd ../../..
    case $BATON_ROLE.$N in
      planner.1) add_tasks '[{"name": "part", "type": "subplanner"}]' ;;
      subplanner.1) add_tasks '[{"name": "leaf"},
        {"name": "look", "type": "verifier", "verifies": "leaf"}]' ;;
      verifier.*) verdict unit-test-verified ;;
      worker.*) git add -f .orchestrate; work ;;
      *) ok ;;
    esac""")
    scratch.baton("kickoff", "--queue", "--solo", "first: Hold the one place")
    flags = ("--attach", shot.name, "--attach", "plan.json")
    scratch.baton("kickoff", "--queue", "job: Fix this", *flags, cwd=here)
    # The same words about something else are another goal.
    assert scratch.json("kickoff", "--queue", "job: Fix this", *flags, cwd=here)["adopted"]
    other = scratch.json("kickoff", "--queue", "job: Fix this", cwd=here)
    assert not other["adopted"]
    scratch.baton("queue", "remove", other["queued"])
    scratch.git("clean", "-qdxf", "packages")
    scratch.signal("go")
    scratch.baton("queue", "run")

    turns = [each for each in scratch.turns() if not each.startswith("work.")]
    assert len(turns) == 6
    for turn in turns:
        assert (scratch.notes / f"saw.{turn}").read_bytes() == PICTURE + b"A spec."
        assert "/attachments/Shot-at-1.02-PM.png`" in scratch.prompt(turn)
        assert "The user gave this goal in `packages/shop/`" in scratch.prompt(turn)
    assert "gave this goal" not in scratch.prompt("work.1")
    assert scratch.files() == {"README.md", "packages/shop/main.py", "leaf.txt"}


def test_a_boards_planner_and_rounds_have_the_attachments(scratch):
    board = json.dumps('[lines.x]\nend_node = "n"\nnodes.n.task = "Work."')
    scratch.agent(f"""cp .orchestrate/job/attachments/README.md "$NOTES/saw.$T"
        [ -n "$BATON_LINE" ] && returns done complete || printf {board} > "$BATON_PLAN" """)
    scratch.kickoff("job: Go on", "--lines", "--attach", "README.md")
    assert [each.read_text() for each in scratch.notes.glob("saw.*")] == ["A project.\n"] * 2
    assert all("attachments/README.md" in scratch.prompt(turn) for turn in scratch.turns())


def test_a_held_file_is_forgotten_once_no_goal_waits_for_it(tmp_path):
    wanted, unwanted, new = (origins.hold(tmp_path, bytes([n])) for n in range(3))
    held = next(tmp_path.rglob(new)).parent
    for digest in (wanted, unwanted):
        os.utime(held / digest, (0, 0))
    origins.release(tmp_path, lambda: [Origin(attachments={"a": wanted})])
    assert {each.name for each in held.iterdir()} == {wanted, new}
