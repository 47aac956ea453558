"""What one agent is told of another's work, and of the project's commands."""

import pytest

from tests.gates.suite import project


def test_a_repair_hides_neither_the_first_account_nor_the_first_verdict(scratch):
    scratch.agent(r"""case $T.$N in
        root.1) add_tasks '[{"name": "a"}, {"name": "other"}, {"name": "b", "dependsOn": ["a"]},
            {"name": "c", "dependsOn": ["other"]},
            {"name": "v", "type": "verifier", "verifies": "a"}]'; echo Planned ;;
        root.*) cat .orchestrate/job/handoffs/a.turn-1.md > "$NOTES/file"; ok ;;
        a.1) echo first-draft > a.txt; ok "Built the parser. $(seq 9000) Its risk is dates." ;;
        a.2) echo mended > mend.txt; ok "Resolved it." ;;
        c.1) signal landed; work ;;
        v.1) await landed; verdict verifier-failed "Empty input crashes." ;;
        v.2) $(grep -o 'git log -p[^`]*' "$NOTES/prompt.v.2") > "$NOTES/repair"
            verdict unit-test-verified fine ;;
        *) work ;;
        esac""")
    scratch.kickoff()
    for turn in ("v.2", "b.1", "root.2"):
        prompt = scratch.prompt(turn)
        assert all(text in prompt for text in ("Built the parser.", "is dates.", "Resolved it."))
        assert len(prompt) < 40_000
    assert "Built the parser." in (scratch.notes / "file").read_text()
    assert "second look" not in scratch.prompt("v.1")
    assert "Everything else goes in Notes" in scratch.prompt("v.1")
    assert "Empty input crashes." in scratch.prompt("v.2")
    assert "Empty input crashes." not in scratch.prompt("root.2")
    repair = (scratch.notes / "repair").read_text()
    assert "+mended" in repair
    assert "first-draft" not in repair
    assert "other.txt" not in repair


def test_a_round_hears_all_of_the_last_round_and_nothing_older(scratch):
    scratch.configure(check="test ! -e bad")
    scratch.board("""goal = "G"
        [lines.a]
        goal = "A"
        end_node = "three"
        nodes.one = { owner = "code", task = "1", next_on_done = "two" }
        nodes.two = { owner = "code", task = "2", next_on_done = "three" }
        nodes.three = { owner = "code", task = "3" }""")
    scratch.agent("""echo $N > $T.txt
        if [ -e bad ]; then rm bad; said=repaired; else said=built; [ $T = two ] && touch bad; fi
        returns autopilot complete none "\nCompleted: $said-$T" """)
    scratch.run()
    prompt = scratch.prompt(scratch.turns()[-1])
    assert "built-two" in prompt
    assert "repaired-two" in prompt
    assert "built-one" not in prompt


@pytest.mark.parametrize(
    ("broken", "report", "planner", "worker"),
    [
        ("", True, "It passes now, with 2 tests", "- `sh check.sh`"),
        ("two", True, "1 of its 2 tests pass", "`sh check.sh` fails already: 1 of"),
        ("two", False, "It fails now, so it holds no task", "`sh check.sh` fails already, so"),
    ],
)
def test_each_check_is_named_once_and_as_it_stands(scratch, broken, report, planner, worker):
    project(scratch, broken=broken, report=report, task_check="test -e one", max_parallel=3)
    scratch.agent("""case $T.$N in
        root.1) until [ -e $NOTES/../repo/.git/baton/job/base.md ]; do sleep 0.02; done
                add_tasks '[{"name": "a", "checks": ["sh check.sh", "test -e one"]}]'; echo Go ;;
        a.1) echo good > two; work ;;
        *) ok ;;
        esac""")
    scratch.kickoff()
    facts = (scratch.repo / ".git/baton/job/base.md").read_text()
    assert planner in facts
    assert "It last took about" in facts
    assert ("- `test_two`: 1" in facts) == bool(broken and report)
    assert "Up to 3 agents" in scratch.prompt("root.1")
    prompt = scratch.prompt("a.1")
    assert worker in prompt
    assert prompt.count("sh check.sh") == prompt.count("test -e one") == 1
