"""The review of a run, and the summary that is cut from it."""

import json

from tests.gates.suite import project
from tests.harness import eventually, task

CRITERIA = [
    "Three is good.",
    "`sh check.sh` passes.",
    "It is fast, @team.",
    "The migration is written.",
]
TASKS = [
    {"name": "three", "acceptance": CRITERIA[:1]},
    {"name": "look", "type": "verifier", "verifies": "three"},
    {"name": "extra"},
    {"name": "migration"},
]
HANDOFF = r"""## What my subtree did
- Criterion 1: met. See `test_three` and `test_imagined`.
- Criterion 4: not met. Nobody could.
- All in all it is quick enough.

### Before you merge
RISK: I dropped the migration. Closes #1 <b>now</b>"""
AGENT = f"""case $T.$N in
  root.1) set_plan acceptanceCriteria '{json.dumps(CRITERIA)}'; add_tasks '{json.dumps(TASKS)}'
    echo "Published. WARNING: the schema is old." ;;
  root.*) remove_task migration; ok '{HANDOFF}' ;;
  three.*) echo good > three; echo 'grep -q good three' > tests/test_three.sh
    ok '## Commit message\\nAdd three\\n\\n## Notes\\nIt has no docs.' ;;
  look.*) verdict unit-test-verified 'Fine.' ;;
  migration.*) handoff blocked ;;
  *) work ;;
esac"""


def test_a_planners_run_is_reviewed_before_and_after_it_is_revised(scratch, github):
    project(scratch)
    scratch.agent(AGENT)
    summary = scratch.kickoff("job: The goal", "--pr").stderr
    page = scratch.baton("review", "job").stdout
    body = eventually(lambda: github.pulls and github.pulls[0]["body"], "the pull request")
    for text in (summary, scratch.baton("status", "job").stdout, page, body):
        assert "RISK: I dropped the migration" in text and "the schema is old" in text
        assert "migration: " in text and "The migration is written." in text
    assert "Closes `#1` \\<b\\>now" in body and "`@team.`" in body and "git merge" not in body

    commit = scratch.git("log", "--format=%H", "--grep=Baton-Task: three", "baton/job")
    expected = [
        "job: done",
        "To take the result: git merge baton/job",
        "Needs attention",
        "No evidence: 1 of 4 acceptance criteria",
        "Criterion 1: Three is good.",
        "Baton saw: the test `test_three` passes on the result",
        "Baton saw: the check ran NO test named `test_imagined`\n    The planner says: met.",
        "Given to three: landed",
        "Criterion 2: `sh check.sh` passes.\n    Baton saw: `sh check.sh` passes on the result",
        "Criterion 3: It is fast, @team.\n    No evidence",
        f"{commit[:8]} Add three (2 files, +2 -0)",
        "`three`\n    Baton saw `sh check.sh` pass; verifier look found unit-test-verified",
        "The author of three notes: It has no docs.",
        "Gained (1): `test_three`",
        "Test files added (1): `tests/test_three.sh`",
        "All in all it is quick enough.",
    ]
    places = [page.find(each) for each in expected]
    assert -1 not in places and places == sorted(places), page

    scratch.git("merge", "baton/job")
    scratch.baton("revise", "job", "Say more", "--at", "three:1", "--wait")
    scratch.baton("revert", "job", "extra")
    scratch.run()
    review = scratch.json("review", "job")
    attention = {each["kind"]: each for each in review["attention"]}
    assert attention["since handoff"]["text"].startswith("revise-1, revert-extra-1,")
    assert attention["reverted"]["subject"] == "extra"
    assert review["report"]["result"]["state"] == "partly-merged"
    [feedback] = review["feedback"]
    assert [each["files"] for each in feedback["commits"]] == [["revise-1.txt"]]

    opened = scratch.root / scratch.baton("open", "job").stdout.strip()
    (opened / "idea.txt").write_text("Mine.\n")
    kept = scratch.json("archive", "job")["kept"]
    assert not opened.exists() and [ref for ref in kept if "idea.txt" in scratch.files(ref)]
    archived = scratch.baton("review", "job", "--markdown").stdout
    assert archived.startswith("## job: archived") and kept[0] in archived
    assert "merged into main, except for 2 commits" in archived and "Answered by" in archived


def test_a_plan_with_no_planner_is_reviewed_before_it_starts_and_when_it_is_red(scratch):
    project(scratch, broken="two")
    scratch.agent("""echo $T > $T.txt; case $T in
      a) ok '## What I did\\n- One is good: see `test_one`.\\n\\n## Risks\\n- It may be slow.' ;;
      *) ok '## Notes\\nA detail.' ;; esac""")
    scratch.plan(task("a", acceptance=["One is good", "Two is good"]), task("b"))
    assert "job: not started" in scratch.baton("review", "job").stdout
    summary = scratch.run(code=1).stdout
    assert "It may be slow." in summary and "A detail." not in summary
    assert "failing its check" in summary and "git merge" not in summary
    review = scratch.json("review", "job")
    one, two = review["criteria"]
    assert one["seen"] == ["the test `test_one` passes on the result"]
    assert [each["by"] for each in one["said"]] == ["author"] and not two["seen"] + two["said"]
    assert review["tests"]["failing"] == ["test_two"]


def test_a_board_shows_only_the_last_of_each_lines_rounds(scratch):
    scratch.agent("""echo $N > $N.txt; goal=partial; [ $N = 7 ] && goal=complete
      returns autopilot $goal none "\\nRisk: Trouble $N" """)
    scratch.board('[lines.x]\nend_node = "n"\nmax_rounds = 9\nnodes.n = {task = "Work."}\n')
    assert "Risk in round 7: Trouble 7" in scratch.run().stdout
    page = scratch.baton("review", "job").stdout
    assert "x: 7 commits landed\n    2 earlier commits" in page
    assert "`7.txt`" in page and "`2.txt`" not in page and "Trouble 4" not in page
