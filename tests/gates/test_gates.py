"""Gates 1 to 4, repairs, and overruling them."""

import pytest

from tests.harness import task, verifier

NO_BAD = "! grep -rs --include='*.txt' bad ."


def test_a_false_success_is_sent_back_with_the_evidence_and_repaired(scratch):
    scratch.configure(check=f"seq 5000; echo 'FAIL: early clue'; seq 5000; {NO_BAD}")
    scratch.agent("case $N in 1) echo bad > a.txt; ok ;; *) sed -i s/bad/good/ a.txt; ok ;; esac")
    scratch.plan(task("a"))
    assert "a (1 repair" in scratch.run().stdout
    assert scratch.show("a.txt") == "good"
    repair = scratch.prompt("a.2")
    assert "./a.txt:bad" in repair
    assert "FAIL: early clue" in repair
    assert len(repair) - len(scratch.prompt("a.1")) < 1500
    gates = [(e["gate"], e["result"]) for e in scratch.json("evidence", "job", "a")["evidence"]]
    assert gates == [
        *(("paths", "passed"), ("check", "failed")),
        *(("paths", "passed"), ("check", "passed"), ("landing", "passed")),
    ]
    assert "./a.txt:bad" in scratch.baton("evidence", "job", "a").stdout


@pytest.mark.parametrize(
    "change",
    [
        "echo x > outside.txt",
        "rm README.md",
        "git mv README.md src/moved.md",
        "echo x > src/.secret",
    ],
)
def test_paths_are_a_gate(scratch, change):
    scratch.agent(f"mkdir -p src; echo a > src/a.txt; [ $N != 1 ] || {change}; ok")
    scratch.plan(task("a", pathsAllowed=["src"], pathsForbidden=["**/.secret"]))
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "a.2", "a.3"]
    assert 'gate="paths"' in scratch.prompt("a.2")
    assert scratch.files() == {"README.md"}


def test_widening_the_paths_gates_the_same_commit_with_no_turn(scratch):
    scratch.plan(task("a", pathsAllowed=["src/**"]))
    scratch.run(code=1)
    commit = scratch.git("rev-parse", "orch/job/a")
    scratch.plan(task("a", pathsAllowed=["src/**", "*.{txt,md}"]))
    scratch.run()
    assert (len(scratch.turns()), scratch.git("rev-parse", "baton/job")) == (3, commit)


def test_an_agent_that_edits_the_settings_or_the_plan_loosens_no_gate(scratch):
    scratch.configure(check=NO_BAD)
    scratch.plan(task("a", checks=["test -f never.txt"], pathsForbidden=["secret"]))
    scratch.git("add", "-A")
    scratch.git("commit", "-qm", "Track the settings and the plan")
    scratch.agent("""echo 'check = "true"' > baton.toml; echo bad > a.txt
      echo '{"goal": "x", "rootSlug": "job",
        "tasks": [{"name": "a", "type": "worker", "scopedGoal": "x"}]}' > .orchestrate/job/plan.json
      git commit -qam Loosen; baton accept job a 2> $NOTES/refusal; ok""")
    scratch.run(code=1)
    assert scratch.git("rev-parse", "baton/job") == scratch.git("rev-parse", "main")
    assert scratch.git("diff", "main", "orch/job/a", "--", ".orchestrate") == ""
    assert "may only comment and raise the Andon" in (scratch.notes / "refusal").read_text()


def test_task_check_gates_tasks_and_check_gates_landing(scratch):
    log = 'echo {}.$BATON_TASK >> "$NOTES/checks"'.format
    scratch.configure(check=log("full"), task_check=log("quick"))
    scratch.plan(task("a", checks=[log("own")]))
    scratch.run()
    ran = (scratch.notes / "checks").read_text().split()
    assert ran == ["full.root", "quick.root", "quick.a", "own.a", "full.root", "full.root"]


def test_a_pass_is_cached_by_tree_and_command(scratch):
    scratch.configure(check='echo run >> "$NOTES/checks"')
    scratch.agent("case $T in a) work ;; *) ok ;; esac")
    scratch.plan(task("a"), task("idle", dependsOn=["a"]))
    scratch.run()
    # The base, the gate of `a`, and the last proof.
    assert (scratch.notes / "checks").read_text().split() == ["run", "run", "run"]


MEASURED = task("a", measurements=[{"name": "lines", "command": "cat a.txt"}])


def test_a_wrong_claim_may_be_corrected_once(scratch):
    scratch.agent(r"""seq 10 > a.txt; ok "## Measurements\n- lines: 0 -> $((N == 1 ? 20 : 10))" """)
    scratch.plan(MEASURED)
    scratch.run()
    assert 'gate="measurement"' in scratch.prompt("a.2")
    assert scratch.tasks()["a"]["repairs"] == 0


def test_a_claim_that_stays_wrong_needs_a_decision(scratch):
    scratch.agent(r"echo 'p95=0.09' > a.txt; ok '## Measurements\n- lines: 1 -> 0.01'")
    parser = {"kind": "regex", "pattern": r"p95=(?<value>[\d.]+)"}
    scratch.plan(task("a", measurements=[{**MEASURED["measurements"][0], "parser": parser}]))
    scratch.run(code=1)
    assert scratch.turns() == ["a.1", "a.2"]
    assert "0.09" in scratch.json("inbox")[0]["question"]


def test_a_repair_after_a_verdict_is_verified_again(scratch):
    scratch.agent("""case $T in
      a) echo version$N > a.txt; ok ;;
      v) echo probe > probe.txt; cat a.txt >> $NOTES/judged
         if [ $N = 1 ]; then verdict verifier-failed 'It drops the last row.'
         else verdict live-ui-verified; fi ;;
      b) work ;;
    esac""")
    scratch.plan(task("a", verify="Open the page."), verifier("v", "a"), task("b", dependsOn=["v"]))
    scratch.run()
    assert scratch.turns() == ["a.1", "v.1", "a.2", "v.2", "b.1"]
    assert (scratch.notes / "judged").read_text().split() == ["version1", "version2"]
    assert "It drops the last row." in scratch.prompt("a.2")
    assert "Open the page." in scratch.prompt("v.1")
    assert scratch.files() == {"README.md", "a.txt", "b.txt"}


def test_a_blocked_verifier_gets_one_retry(scratch):
    scratch.agent("case $T in v) verdict verifier-blocked ;; *) work ;; esac")
    scratch.plan(task("a"), verifier("v", "a"))
    scratch.run(code=1)
    assert (scratch.turns(), scratch.files()) == (["a.1", "v.1", "v.2"], {"README.md"})
    scratch.baton("accept", "job", "a")
    assert scratch.run().stdout.startswith("Overruled:\n  a: accepted by the operator")


def test_where_waits_form_a_cycle_the_target_lands_first(scratch):
    scratch.agent("case $T in v) ls > $NOTES/saw; verdict verifier-failed ;; *) work ;; esac")
    scratch.plan(task("a"), task("b", dependsOn=["a"]), verifier("v", "a", dependsOn=["b"]))
    scratch.run(code=1)
    assert "b.txt" in (scratch.notes / "saw").read_text()
    assert "already landed" in scratch.json("inbox")[0]["question"]


def test_accept_overrules_every_gate_but_the_landing_check(scratch):
    scratch.configure(check=NO_BAD)
    scratch.agent("case $T in a) work ;; b) echo bad > b.txt; ok ;; esac")
    scratch.plan(task("a", checks=["false"]), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    scratch.baton("accept", "job", "a")
    scratch.baton("accept", "job", "b")
    scratch.run("--exit-on-all-done", code=1)
    assert scratch.files() == {"README.md", "a.txt"}
    assert "nothing overrules" in scratch.baton("accept", "job", "b", code=2).stderr


def test_a_planner_sees_the_evidence_and_cannot_accept_a_failed_check(scratch):
    scratch.configure(check=NO_BAD)
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a"}]' ;;
      root.2) set_plan decisions '[{"task": "a", "action": "accept"}]' ;;
      root.*) set_plan decisions '[]'; remove_task a; handoff blocked ;;
      *) echo bad > a.txt; ok ;;
    esac""")
    scratch.kickoff(code=1)
    assert "which changes a.txt" in scratch.prompt("root.2")
    assert "Repairs: 2." in scratch.prompt("root.2")
    assert "cannot be accepted" in scratch.prompt("root.3")
    assert scratch.files() == {"README.md"}


def test_a_subplanner_that_fails_its_parents_gate_is_woken_with_the_tip_merged(scratch):
    scratch.agent("""case $T.$N in
      sub.1) signal planned; add_tasks '[{"name": "inner"}]' ;;
      outer.1) await planned; echo outer > README.md; ok ;;
      release.1) signal landed; work ;;
      inner.1) await landed; echo inner > README.md; ok ;;
      sync-1.1) grep -c '^<<<<<<<' README.md > $NOTES/markers; echo both > README.md; ok ;;
      *) cat README.md > $NOTES/last; ok ;;
    esac""")
    scratch.plan(
        task("sub", type="subplanner"), task("outer"), task("release", dependsOn=["outer"])
    )
    scratch.run()
    assert scratch.show("README.md") == "both"
    assert (scratch.notes / "markers").read_text() == "1\n"
    assert 'gate="conflict"' in scratch.prompt("sub.3")
    assert (scratch.notes / "last").read_text() == "both\n"
