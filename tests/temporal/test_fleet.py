"""Whole runs on other hosts."""

import pytest

from tests.harness import eventually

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
                    {"name": "p", "group": "g", "dependsOn": ["d"]},
                    {"name": "q", "group": "g", "dependsOn": ["d"]},
                    {"name": "best", "candidates": 2, "dependsOn": ["d"]},
                    {"name": "v", "type": "verifier", "verifies": "d"}]'; ok ;;
          root.*) ok ;;
          [abc].1) meet a b c; ok ;;
          d.1) cat a.txt b.txt c.txt .orchestrate/job/style.md > d.txt; ok "Joined on $HOST." ;;
          v.1) test -s d.txt && verdict unit-test-verified Fine. ;;
          [xyz]1.1) meet x1 y1 z1; returns autopilot complete code ;;
          group-g-1.1) cp p.txt q.txt; ok ;;
          [pq].1) work ;;
          best.*) echo $BATON_CANDIDATE > best.txt; ok ;;
          choose-1.1) git show orch/job/best-candidate-2:best.txt >&2 &&
                      printf '## Winner\\ncandidate-2\\n' ;;
          [xyz]2.1) echo done > "$T.txt"; returns done complete ;;
        esac
    """)
    fleet.configure(check='echo "$HOME" >> "$NOTES/checked"; [ ! -e p.txt ] || cmp p.txt q.txt')
    hosts = [fleet.host("one").start(), fleet.host("two").start()]
    scratch.commit({"pushed.txt": "Two clones are behind, and one is shallow.\n"})
    scratch.git("push", "-q", "origin", "main")
    hosts.append(fleet.host("three", "--depth=1").start())
    scratch.commit({"unpushed.txt": "Only the engine has this.\n"})

    done = scratch.kickoff()
    assert "Pushing to origin" in done.stdout + done.stderr
    assert sorted(scratch.show("d.txt").split("\n")) == ["Use tabs.", "one", "three", "two"]
    assert [scratch.show(f"{name}.txt") for name in ("p", "q", "best")] == ["p", "p", "2"]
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
    once = [each for each in scratch.turns() if not each.startswith("best.")]
    assert len(once) == len(set(once))
    assert fleet.remote_refs() == ["refs/heads/main"]
    for host in hosts:
        assert host.git("for-each-ref", "--format=%(refname)", "refs/heads") == "refs/heads/main"
        eventually(lambda h=host: not any(h.home.glob(".cache/baton/hosted/*/*")), "tidying")
