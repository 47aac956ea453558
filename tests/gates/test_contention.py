"""Tasks that collide are repaired in turn, so that each needs one repair."""

import pytest

from tests.harness import task

ADD_OWN_LINE = """if grep -q '^<<<<<<<' code; then sed -i '/^[<=>]/d' code; else echo $T >> code; fi
ok"""


@pytest.mark.parametrize(("count", "slots"), [(10, 10), (12, 4)])
def test_tasks_that_all_collide_all_land_in_at_most_two_turns_each(scratch, count, slots):
    scratch.commit({"code": "first\n"})
    scratch.configure(check="true", max_parallel=slots)
    scratch.agent(ADD_OWN_LINE)
    names = [f"t{n}" for n in range(count)]
    scratch.plan(*map(task, names))
    scratch.run()
    assert sorted(scratch.show("code").split()) == sorted(["first", *names])
    assert len(scratch.turns()) < 2 * count
    assert not any(each["repairs"] for each in scratch.tasks().values())


def test_a_repair_holds_back_only_what_changes_the_same_files(scratch):
    scratch.commit({"code": "first\n"})
    scratch.agent(f"""case $T.$N in
      a.1) await b ;;
      b.1) signal b; await after-a ;;
      after-a.1) signal after-a; ok; exit ;;
      b.2) signal repairing; await after-other ;;
      other.1) await repairing; work; exit ;;
      after-other.1) signal after-other; ok; exit ;;
    esac
    {ADD_OWN_LINE}""")
    after = [task(f"after-{name}", dependsOn=[name]) for name in ("a", "other")]
    scratch.plan(task("a"), task("b"), task("other"), *after)
    scratch.run()
    assert sorted(scratch.show("code").split()) == ["a", "b", "first"]
