"""Whole runs on other hosts."""

import pytest

from tests.harness import eventually, task

pytestmark = pytest.mark.real

BOARD = """
goal = "Three lines"
""" + "".join(
    f"""
[lines.{line}]
goal = "Finish {line}"
end_node = "{line}2"
nodes.{line}1 = {{owner = "code", task = "Write", next_on_done = "{line}2"}}
nodes.{line}2 = {{owner = "code", task = "Polish"}}
"""
    for line in "xyz"
)


def test_a_tree_and_a_board_finish_across_three_workers(scratch, fleet):
    # Each host has one slot, and three agents wait for each other, so each host must take one.
    scratch.agent("""
        meet() { signal "$T"; for other in "$@"; do await "$other"; done; echo "$HOST" > "$T.txt"; }
        case $T.$N in
          root.1) echo "Use tabs." > "$(dirname "$BATON_PLAN")/style.md"
                  add_tasks '[{"name": "a"}, {"name": "b"}, {"name": "c"},
                    {"name": "d", "dependsOn": ["a", "b", "c"]},
                    {"name": "v", "type": "verifier", "verifies": "d"}]'; ok ;;
          root.*) ok ;;
          [abc].1) meet a b c; ok ;;
          d.1) cat a.txt b.txt c.txt .orchestrate/job/style.md > d.txt; ok "Joined on $HOST." ;;
          v.1) test -s d.txt && verdict unit-test-verified Fine. ;;
          [xyz]1.1) meet x1 y1 z1; returns autopilot complete code ;;
          [xyz]2.1) echo done > "$T.txt"; returns done complete ;;
        esac
    """)
    fleet.configure(check='echo "$HOME" >> "$NOTES/checked"')
    hosts = [fleet.host("one").start(), fleet.host("two").start()]
    scratch.commit({"pushed.txt": "Two clones are behind, and one is shallow.\n"})
    scratch.git("push", "-q", "origin", "main")
    hosts.append(fleet.host("three", "--depth=1").start())
    scratch.commit({"unpushed.txt": "Only the engine has this.\n"})

    done = scratch.kickoff()
    assert "Pushing to origin" in done.stdout + done.stderr
    assert sorted(scratch.show("d.txt").split("\n")) == ["Use tabs.", "one", "three", "two"]
    assert "unpushed.txt" in scratch.files()
    for name in "abc":
        assert [turn.host for turn in fleet.turns(name)] == [scratch.show(f"{name}.txt")]
    assert f"Joined on {fleet.turns('d')[0].host}." in scratch.baton("handoff", "job", "d").stdout
    assert scratch.baton("prompt", "job", "d").stdout == scratch.prompt("d.1")

    scratch.board(BOARD, slug="lines")
    scratch.run(slug="lines")
    assert {scratch.show(f"{each}1.txt", "baton/lines") for each in "xyz"} == {
        "one",
        "two",
        "three",
    }
    assert {"x2.txt", "y2.txt", "z2.txt"} <= scratch.files("baton/lines")

    checked = set((scratch.notes / "checked").read_text().split())
    assert checked and checked <= {str(host.home) for host in hosts}
    assert len(scratch.turns()) == len(set(scratch.turns()))
    assert fleet.remote_refs() == ["refs/heads/main"]
    for host in hosts:
        assert host.git("for-each-ref", "--format=%(refname)", "refs/heads") == "refs/heads/main"
        eventually(lambda h=host: not any(h.home.glob(".cache/baton/hosted/*/*")), "tidying")


def test_groups_and_candidates_finish_on_other_hosts(scratch, fleet):
    scratch.agent("""case $T in
      group-g-1) cp a.txt b.txt; ok ;;
      c) echo $BATON_CANDIDATE > c.txt; ok ;;
      choose-1) git show orch/job/c-candidate-2:c.txt >&2 && printf '## Winner\\ncandidate-2\\n' ;;
      *) work ;;
    esac""")
    fleet.configure(check="[ ! -e a.txt ] || cmp a.txt b.txt")
    for name in ("one", "two"):
        fleet.host(name).start()
    scratch.plan(task("a", group="g"), task("b", group="g"), task("c", candidates=2))
    scratch.run()
    assert [scratch.show(f"{name}.txt") for name in "abc"] == ["a", "a", "2"]
