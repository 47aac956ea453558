"""What Baton ran, what a verifier saw and what an author only claims are never shown alike."""

from tests.harness import eventually, task, verifier
from tests.team.test_state_branch import row, state_file

BOASTS = r"echo $T > $T.txt; printf '## Status\nsuccess\n\n## Verification\nlive-ui-verified\n'"
CLAIM = "author claims live-ui-verified"


def test_a_claim_does_not_read_like_a_verdict(scratch):
    scratch.configure(check="test -f README.md")
    scratch.agent(f"case $T in v) verdict live-ui-verified ;; *) {BOASTS} ;; esac")
    scratch.plan(task("a"), task("b", checks=["test -f b.txt"]), verifier("v", "b"))
    summary = scratch.run().stdout
    assert f"  a (Baton saw `test -f README.md` pass; {CLAIM})\n" in summary
    assert (
        "  b (Baton saw `test -f README.md`, `test -f b.txt` pass; "
        f"verifier v found live-ui-verified; {CLAIM})\n"
    ) in summary

    a, b, v = (scratch.tasks()[name] for name in "abv")
    assert {each["verification"] for each in (a, b, v)} == {"live-ui-verified"}
    assert [each["verificationBy"] for each in (a, b, v)] == ["author", "verifier", "verifier"]
    assert b["commandsPassed"] == ["test -f README.md", "test -f b.txt"]
    assert scratch.state()["a"]["verification"] == "live-ui-verified"

    counted = "of 2 landed, 2 passed commands that Baton ran, 1 passed a verifier\n"
    assert counted in scratch.baton("status", "job").stdout
    for command in (["list", "job"], ["tree", "job"], ["evidence", "job", "a"]):
        assert f"Baton saw `test -f README.md` pass; {CLAIM}" in scratch.baton(*command).stdout


def test_other_agents_and_the_notify_command_are_told_whose_word_it_is(scratch):
    scratch.configure(check="true", notify=f"cat > {scratch.notes}/told")
    scratch.agent(f"""case $T.$N in
      root.1) add_tasks '[{{"name": "a"}}, {{"name": "b", "dependsOn": ["a"]}},
                          {{"name": "v", "type": "verifier", "verifies": "b"}}]' ;;
      root.*) ok ;; v.*) verdict type-check-only ;; *) {BOASTS} ;;
    esac""")
    scratch.kickoff()
    label = f"Baton saw `true` pass; {CLAIM}"
    assert f"Who vouches for it: {label}." in scratch.prompt("b.1")
    assert "pass on this work:\n- `true`\n" in scratch.prompt("v.1")
    assert f"## a: landed ({label})" in scratch.prompt("root.2")
    assert scratch.tasks()["root"]["statements"] == []
    told = scratch.notes / "told"
    eventually(lambda: told.exists() and f"a ({label})" in told.read_text())


def test_what_was_overruled_or_did_not_gate_vouches_for_nothing(scratch):
    scratch.configure(check="false")
    scratch.agent(f"case $T in v) verdict verifier-failed ;; *) {BOASTS} ;; esac")
    scratch.plan(task("a"), verifier("v", "a"), task("b", checks=["test -e nothing"]))
    scratch.run("--exit-on-all-done", code=1)
    for name in "ab":
        scratch.baton("accept", "job", name)
    summary = scratch.run(code=1).stdout
    assert f"verifier v found verifier-failed, overruled; {CLAIM})" in summary
    assert "Baton saw" not in summary
    counted = "of 2 landed, 2 passed no command and no verifier\n"
    assert counted in scratch.baton("status", "job").stdout


def test_passes_and_verdicts_do_not_outlive_their_commit(scratch):
    scratch.agent("""case $T.$N in
      a.1) work ;; a.2) echo more > a.txt; handoff partial ;; v.*) verdict verifier-failed ;;
    esac""")
    scratch.plan(task("a", checks=["true"]), verifier("v", "a"))
    scratch.run(code=1)
    tasks = scratch.tasks()
    assert tasks["a"]["assurance"] == "author claims unit-test-verified"
    assert tasks["v"]["assurance"] == "verifier v found verifier-failed on earlier work"


def test_a_subplanner_only_claims_and_a_round_has_only_its_commands(scratch):
    scratch.agent(r"""case $BATON_ROLE.$N in
      subplanner.1) add_tasks '[{"name": "a"}]' ;; subplanner.*) ok ;;
      *) work; [ -z "$BATON_LINE" ] || returns autopilot complete ;;
    esac""")
    scratch.plan(task("sub", type="subplanner"))
    assert "  sub (author claims unit-test-verified)\n" in scratch.run().stdout
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n = {task = "Do it."}', slug="board")
    scratch.configure(check="true")
    scratch.run(slug="board")
    assert scratch.tasks("board")["x"]["assurance"] == "Baton saw `true` pass"


def test_the_plugin_does_not_say_whose_word_it_is(scratch):
    scratch.git("branch", "orch/job/a")
    scratch.plan(task("a"))
    scratch.write(state_file("job", row("a", "handed-off", verification="live-ui-verified")))
    label = "imported as live-ui-verified, source unknown"
    assert label in scratch.baton("list", "job").stdout
    assert label in scratch.run().stdout
    assert scratch.tasks()["a"]["verificationBy"] == "imported"
