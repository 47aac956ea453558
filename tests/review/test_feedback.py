"""`baton revise`: who gets feedback, and what becomes of it."""

import subprocess
import sys

from baton import Project
from tests.harness import task, verifier

SEND_TWICE = """
from baton import Feedback, Project
for _ in range(2):
    Project().open("job").revise_all([
        Feedback(id="1", text="Rename <this>", path="./a.txt", line=1),
        Feedback(id="2", text="Why?", about="b"),
    ])
"""


def test_comments_on_landed_work_make_one_turn_with_the_earlier_handoffs_and_gates(scratch):
    scratch.agent("""case $T.$N in
      revise-1.1) echo broken > a.txt; ok ;;
      revise-1.*) echo 'a, renamed' > a.txt; ok '## Commit message\\nRename a' ;;
      v*) verdict unit-test-verified ;;
      *) echo $T > $T.txt; ok "## Notes\\nThe reasons of $T" ;;
    esac""")
    scratch.plan(task("a", checks=["grep -q ^a a.txt"]), task("b"), task("c"), verifier("v", "a"))
    scratch.run()
    run = Project(scratch.repo).open("job")
    for place, error in (("nope.txt:1", "has no file nope.txt"), ("a.txt:9", "has no line 9")):
        assert error in scratch.baton("revise", "job", "Hm", "--at", place, code=2).stderr

    subprocess.run(
        [sys.executable, "-c", SEND_TWICE], cwd=scratch.repo, env=scratch.env, check=True
    )
    scratch.run()

    assert sorted(scratch.turns()[4:]) == ["revise-1.1", "revise-1.2", "verify-revise-1-1.1"]
    prompt = scratch.prompt("revise-1.1")
    assert "<feedback>\na.txt:1: Rename <this>\n\nWhy?\n</feedback>" in prompt
    assert [name for name in "abc" if f"The reasons of {name}" in prompt] == ["a", "b"]
    assert scratch.git("log", "-1", "--format=%s", "baton/job") == "Rename a"
    tip = scratch.git("rev-parse", "baton/job")
    assert [(f.about, f.outcome, f.commits) for f in run.feedback()] == [
        ("a", "answered", [tip]),
        ("b", "answered", [tip]),
    ]


def test_feedback_goes_to_the_author_of_unfinished_work_and_otherwise_to_the_planner(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      a.1) signal begun; await heard; work ;;
      root.3) add_tasks '[{"name": "b"}]' ;;
      root.*) ok ;;
      *) echo $N > $T.txt; ok ;;
    esac""")
    scratch.baton("kickoff", "job: The goal")
    scratch.await_signal("begun")
    assert scratch.json("revise", "job", "Shorter.", "--task", "a")["holder"] == "a"
    scratch.signal("heard")
    scratch.run()
    assert "<feedback>\nShorter." in scratch.prompt("a.2")

    scratch.baton("revise", "job", "-- and a b too", "--wait")
    assert "<feedback>\n-- and a b too" in scratch.prompt("root.3")
    assert scratch.turns() == ["root.1", "a.1", "a.2", "root.2", "root.3", "b.1", "root.4"]
    first, second = scratch.git("rev-list", "--reverse", "main..baton/job").split()
    assert [f.commits for f in Project(scratch.repo).open("job").feedback()] == [[first], [second]]


def test_work_that_was_under_way_is_not_the_planners_answer(scratch):
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      a.1) signal begun; await heard; work ;;
      root.2) add_tasks '[{"name": "b", "dependsOn": ["a"]}]'; signal heard ;;
      root.*) ok ;;
      *) work ;;
    esac""")
    scratch.baton("kickoff", "job: The goal")
    scratch.await_signal("begun")
    scratch.baton("revise", "job", "Add b.", "--wait")
    (comment,) = Project(scratch.repo).open("job").feedback()
    assert comment.commits == [scratch.git("rev-parse", "baton/job")]
