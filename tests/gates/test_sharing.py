"""Work that Baton does not repeat: set-up in a checkout that has had it, and checks in a batch."""

from itertools import pairwise

from baton.model.effects import Check, Turn
from tests.harness import task
from tests.rules.world import planned

COUNTED_SETUP = "echo x >> $NOTES/setups; mkdir -p deps; cp lock deps/lock"


def test_tasks_that_finish_together_share_a_check_and_only_a_bad_one_is_checked_alone():
    def checks_for(bad):
        world = planned(*"abcdefgh", check="check", max_parallel=8)
        for name in "abcdefgh":
            world.succeed(name, "bad" if name == bad else "good")
        checked = []
        while pending := [each for each in world.pending() if not isinstance(each, Turn)]:
            checked += [e.task for e in pending if isinstance(e, Check) and not e.doubt]
            world.send(*map(world.carry_out, pending))
        return world, checked

    world, checked = checks_for(None)
    assert (world.state.run.status, checked) == ("done", [None, None])  # landing, and the proof
    assert "check: passed" in world.evidence("a")

    world, checked = checks_for("f")
    assert "f" in checked
    assert len(checked) <= 7
    assert "check: failed" in world.evidence("f")
    assert [key for key, each in world.state.tasks.items() if each.strikes.repairs] == ["f"]
    assert len(world.state.in_phase["done"]) == 7


def test_setup_runs_again_only_where_its_inputs_or_its_output_have_changed(scratch):
    scratch.commit({".gitignore": "deps\n", "lock": "1\n"})
    scratch.configure(
        setup=COUNTED_SETUP, setup_inputs=["lock"], check="cmp lock deps/lock", max_parallel=1
    )
    scratch.agent("""cmp lock deps/lock || exit 1
    echo "$T $(wc -l < $NOTES/setups)" >> $NOTES/seen
    case $T in c) echo 2 > lock ;; e) rm -r deps ;; esac; work""")
    names = "abcdef"
    scratch.plan(task("a"), *(task(b, dependsOn=[a]) for a, b in pairwise(names)))
    scratch.run()
    # The base and the first agent; the new lock in both checkouts; the folder that e removed.
    assert (scratch.notes / "seen").read_text() == "a 2\nb 2\nc 2\nd 4\ne 4\nf 5\n"


def test_the_planner_explores_while_the_base_is_tried_and_is_left_the_result(scratch):
    scratch.configure(check="until [ -e $NOTES/signal.planning ]; do sleep 0.02; done")
    scratch.agent("""case $T.$N in
      root.1) signal planning; facts=$(grep -o '/[^`]*/base.md' $NOTES/prompt.root.1)
              until [ -e $facts ]; do sleep 0.02; done; cp $facts $NOTES/facts
              add_tasks '[{"name": "a"}]' ;;
      root.*) ok ;;
      *) work ;;
    esac""")
    scratch.kickoff()
    assert "It passes now" not in scratch.prompt("root.1")
    assert "It passes now" in (scratch.notes / "facts").read_text()


def test_a_task_with_no_session_gives_up_its_checkout_while_it_is_in_its_gates():
    world = planned(*"abc", check="check", max_parallel=2)
    world.succeed("b")  # In this world, turns in even checkouts leave no session.
    assert world.turn_of("c").checkout == 2
