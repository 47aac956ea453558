"""`kickoff --approve`: the first plan waits for a person."""

import json

from tests.harness import eventually

PLANNER = """
case $T.$N in
  root.1) set_plan check '"echo ran >> $NOTES/check"'; set_plan acceptanceCriteria '["It parses"]'
          add_tasks '[{"name": "parser", "pathsAllowed": ["parser.txt"]},
                      {"name": "extra"}, {"name": "docs", "dependsOn": ["parser"]}]' ;;
  root.2) remove_task extra ;;
  root.*) ok ;;
  *) work ;;
esac"""


def test_a_plan_is_shown_redrafted_edited_and_only_then_run(scratch):
    scratch.agent(PLANNER)
    scratch.kickoff("job: The goal", "--approve", code=1)
    (question,) = scratch.json("inbox", "job")
    shown = question["question"]
    assert question["kind"] == "plan"
    assert "Step 1, side by side:\n  parser (worker)\n    Do parser\n    paths: parser.txt" in shown
    assert "Step 2:\n  docs (worker)\n    Do docs\n    after: parser" in shown
    assert "- It parses" in shown
    assert "Check: echo ran" in shown

    file = scratch.workspace() / "plan.json"
    first = file.read_text()
    assert "Answer `approve`" in scratch.baton("answer", "job", "q1", "yes", code=2).stderr
    scratch.baton("answer", "job", "q1", "Leave the extra out.")
    eventually(lambda: scratch.turns()[1:] and not scratch.processes())
    assert "<guidance>\nLeave the extra out." in scratch.prompt("root.2")
    (question,) = scratch.json("inbox", "job")
    assert (question["id"], "extra" in question["question"]) == ("q2", False)

    # An editor's undo brings the first draft back, and that is an edit like any other.
    second = file.read_text()
    file.write_text(first)
    scratch.run(code=1)
    assert "extra" in scratch.json("inbox", "job")[0]["question"]
    plan = json.loads(second)
    file.write_text("{ half an edit")
    assert "Mend your edit" in scratch.baton("answer", "job", "q2", "approve", code=2).stderr
    plan["tasks"][1]["scopedGoal"] = "Write the manual"
    file.write_text(json.dumps(plan))
    scratch.run(code=1)
    assert "Write the manual" in scratch.json("inbox", "job")[0]["question"]
    assert scratch.turns() == ["root.1", "root.2"]
    assert not (scratch.notes / "check").exists()

    scratch.baton("answer", "job", "q2", "Approve.")
    assert "Dropped" not in scratch.run().stdout
    assert "Write the manual" in scratch.prompt("docs.1")
    assert scratch.files() == {"README.md", "parser.txt", "docs.txt"}
    assert (scratch.notes / "check").exists()


def test_neither_a_question_nor_feedback_starts_anything_before_approval(scratch):
    scratch.agent("""case $N in
      1) set_plan check '"echo ran >> $NOTES/check"'; set_plan questions '["Which?"]' ;;
      *) add_tasks '[{"name": "a"}]' ;;
    esac""")
    scratch.kickoff("job: The goal", "--approve", code=1)
    scratch.baton("answer", "job", "q1", "Either.")
    scratch.run(code=1)
    assert "Check: echo ran" in scratch.json("inbox", "job")[0]["question"]
    assert not (scratch.notes / "check").exists()
    assert scratch.json("revise", "job", "Tabs.", "--at", "README.md:1")["holder"] == "root"
    scratch.baton("kill", "job", "-y")
    assert "before you approved" in scratch.baton("revise", "job", "Less.", code=2).stderr


def test_a_drafted_board_waits_too_when_the_settings_ask_for_it(scratch):
    scratch.configure(approve=True)
    scratch.agent("""case $T.$N in
      root.1) printf '[lines.a]\\nend_node = "x"\\nnodes.x.task = "First"\\n' > $BATON_PLAN ;;
      root.2) sed -i s/First/Second/ $BATON_PLAN ;;
      *) echo $T > $T.txt; returns autopilot complete ;;
    esac""")
    scratch.kickoff("job: The goal", "--lines", code=1)
    assert "Line a, which ends at x:\n  x (worker)\n    First" in scratch.baton(
        "inbox", "--json"
    ).stdout.replace("\\n", "\n")
    scratch.baton("answer", "job", "q1", "Again.")
    eventually(lambda: "Second" in scratch.baton("inbox").stdout)
    assert scratch.turns() == ["root.1", "root.2"]
    scratch.baton("answer", "job", "q2", "approve")
    scratch.run()
    assert "x.txt" in scratch.files()
