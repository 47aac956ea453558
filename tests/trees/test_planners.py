"""`baton kickoff`: planners that publish, sleep, wake and sign off."""

import json

import pytest

from baton.lifecycle.creation import slug_for
from tests.harness import eventually

TWO_WORKERS = """root.1) add_tasks '[{"name": "a"}, {"name": "b"}]'; echo Planned. ;;"""


def script(scratch, cases, planners="ok"):
    scratch.agent(f"""case $T.$N in
      {cases}
      *) case $BATON_ROLE in
           *planner) {planners} ;; verifier) verdict unit-test-verified ;; *) work ;;
         esac ;;
    esac""")


def test_a_goal_becomes_one_branch(scratch):
    script(
        scratch,
        """
        root.1) echo scribble > README.md
          set_plan summary '"Three parts"'; set_plan check '"test -f README.md"'
          add_tasks '[{"name": "a"}, {"name": "v", "type": "verifier", "verifies": "a"},
                      {"name": "sub", "type": "subplanner", "pathsAllowed": ["deep*"]}]' ;;
        sub.1) add_tasks '[{"name": "deep"}]' ;;
        root.2) ls > $NOTES/saw; ok ;;
        """,
    )
    done = scratch.kickoff("job: Do {{it}} $(now)", "--dispatcher-name", "A`l{i}\nce")
    started = json.loads(done.stdout)
    assert list(started) == [
        *("agentId", "runId", "status", "url", "dispatcherFirstName", "workspace", "branch")
    ]
    assert (started["branch"], started["workspace"]) == ("baton/job", str(scratch.workspace()))
    assert scratch.files() == {"README.md", "a.txt", "deep.txt"}
    assert scratch.show("README.md") == "A project."
    assert sorted(scratch.turns()) == ["a.1", "deep.1", "root.1", "root.2", "sub.1", "sub.2", "v.1"]
    assert "`test -f README.md` passes on baton/job" in done.stderr

    first, second = scratch.prompt("root.1"), scratch.prompt("root.2")
    assert "job: Do {{it}} $(now)" in first
    assert started["agentId"] in first
    assert "is Alice." in first
    assert "## sub: landed" in second
    assert "## deep" not in second
    assert (scratch.notes / "saw").read_text().split() == ["README.md", "a.txt", "deep.txt"]

    assert scratch.state("job--sub")["deep"]["branch"] == "orch/job--sub/deep"
    assert scratch.state("job--sub")["deep"]["parentAgentId"] == scratch.state()["sub"]["agentId"]
    assert [each["name"] for each in scratch.json("list", "job--sub")] == ["deep"]
    assert json.loads((scratch.workspace() / "plan.json").read_text())["summary"] == "Three parts"


def test_the_users_repository_is_unchanged_and_nothing_is_pushed(scratch):
    remote = scratch.root / "remote.git"
    scratch.git("clone", "-q", "--bare", ".", str(remote))
    scratch.git("remote", "add", "origin", str(remote))
    scratch.configure(sandbox="off")
    scratch.commit({"baton.toml": (scratch.repo / "baton.toml").read_text(), "x.txt": "1"})
    scratch.write({"x.txt": "stashed"})
    scratch.git("stash", "-q")
    scratch.write({"staged.txt": "s", "x.txt": "unstaged", "untracked.txt": "u"})
    scratch.git("add", "staged.txt")
    script(
        scratch,
        TWO_WORKERS
        + """a.1) git config user.name Rogue; git checkout -qb mine; echo s > s.txt; git add -A
               git stash -q; work; git add -A; git commit -qm Mine
               git push -q origin HEAD:main ;;""",
    )

    def snapshot():
        git_dir = scratch.repo / ".git"
        return (
            [(git_dir / name).read_bytes() for name in ("index", "HEAD", "config", "info/exclude")],
            scratch.git("--no-optional-locks", "status", "--porcelain"),
            scratch.git("--no-optional-locks", "diff-files", "-p"),
            scratch.git("stash", "list"),
            scratch.git("rev-parse", "main"),
            scratch.git("for-each-ref", cwd=remote),
        )

    before = snapshot()
    assert "agents won't see them" in scratch.kickoff().stderr
    assert snapshot() == before
    assert scratch.git("branch", "--format=%(refname:short)").split() == [
        *("baton-state/job", "baton/job", "main", "orch/job/a", "orch/job/b")
    ]
    assert scratch.files() == {"README.md", "baton.toml", "x.txt", "a.txt", "b.txt"}
    assert "Mine" in scratch.git("log", "--format=%s", "--branches=orch/job")
    assert "s.txt" in scratch.git("log", "--name-only", "--glob=refs/baton/job/kept/*")


def test_an_invalid_plan_goes_back_with_its_errors(scratch):
    script(
        scratch,
        """root.1) add_tasks '[{"name": "a", "dependsOn": ["ghost"]}]' ;;
           root.2) sed 's/"ghost"//' "$BATON_PLAN" > mended; cp mended "$BATON_PLAN" ;;""",
    )
    scratch.kickoff()
    assert "$.tasks[0].dependsOn[0]" in scratch.prompt("root.2")
    assert "a.txt" in scratch.files()


def test_a_planner_that_never_plans_reaches_the_inbox(scratch):
    scratch.agent("ok")
    scratch.kickoff(code=1)
    assert "at least one task" in scratch.json("inbox")[0]["question"]
    assert scratch.turns() == ["root.1", "root.2", "root.3"]


def test_a_planner_decides_and_replans(scratch):
    script(
        scratch,
        """root.1) add_tasks '[{"name": "a"}]' ;;
           a.1) handoff blocked 'No API key.' ;;
           root.2) set_plan decisions '[{"task": "a", "action": "retry", "note": "Use a stub."}]' ;;
           root.3) add_tasks '[{"name": "more"}]' ;;""",
    )
    scratch.kickoff()
    assert "No API key." in scratch.prompt("root.2")
    assert "Use a stub." in scratch.prompt("a.2")
    assert scratch.turns() == ["root.1", "a.1", "root.2", "a.2", "root.3", "more.1", "root.4"]


def test_an_open_decision_gets_one_reminder_and_then_the_inbox(scratch):
    script(scratch, """root.1) add_tasks '[{"name": "a"}]' ;; a.1) handoff partial ;;""")
    scratch.kickoff(code=1)
    assert scratch.turns() == ["root.1", "a.1", "root.2", "root.3"]
    assert "still needs a decision" in scratch.prompt("root.3")
    scratch.baton("answer", "job", scratch.json("inbox")[0]["id"], "Go on.")
    scratch.run()
    assert scratch.turns()[4:] == ["a.2", "root.4"]


def test_a_planners_question_is_asked_once_and_its_answer_wakes_it(scratch):
    script(
        scratch,
        """root.1) set_plan questions '["Which colour?"]' ;;
           root.2) set_plan questions '["Which colour?"]'; add_tasks '[{"name": "a"}]' ;;""",
    )
    scratch.kickoff(code=1)
    (question,) = scratch.json("inbox", "job")
    assert question["question"] == "Which colour?"
    scratch.baton("answer", "job", question["id"], "Teal")
    scratch.run()
    assert "Teal" in scratch.prompt("root.2")


def test_a_planner_cannot_change_what_is_the_operators(scratch):
    script(
        scratch,
        """root.1) set_plan goal '"Easier"'; set_plan syncStateToGit true; set_plan check '"true"'
                   add_tasks '[{"name": "a"}]' ;;
           root.2) set_plan check '"echo looser"'; ok ;;""",
    )
    scratch.kickoff()
    plan = json.loads((scratch.workspace() / "plan.json").read_text())
    assert (plan["goal"], plan["check"]) == ("job: The goal", "true")
    assert "syncStateToGit" not in plan


def test_a_planners_check_that_cannot_run_goes_back_to_it(scratch):
    script(
        scratch,
        """root.1) set_plan check '"no-such-tool"'; add_tasks '[{"name": "a"}]' ;;
           root.2) set_plan check '"true"' ;;""",
    )
    scratch.kickoff()
    assert "no-such-tool" in scratch.prompt("root.2")
    assert scratch.turns() == ["root.1", "root.2", "a.1", "root.3"]


def test_a_repeat_adopts_the_live_run_unless_forced(scratch):
    script(scratch, """root.1) await go; add_tasks '[{"name": "a"}]' ;;""")
    first = scratch.json("kickoff", "Add the CSV export")
    again = scratch.json("kickoff", "Add the CSV export")
    forced = scratch.json("kickoff", "Add the CSV export", "--force")
    assert again == first | {"adopted": True}
    assert (first["branch"], forced["branch"]) == ("baton/add-csv-export", "baton/add-csv-export-2")
    scratch.signal("go")
    scratch.run(slug="add-csv-export")
    scratch.run(slug="add-csv-export-2")
    eventually(lambda: not scratch.processes(), "every process to end")


def test_a_late_task_wakes_a_planner_that_had_finished(scratch):
    script(scratch, TWO_WORKERS)
    scratch.kickoff()
    scratch.baton("spawn", "job", "--name", "late", "--goal", "One more", "--wait")
    scratch.run()
    assert scratch.turns()[-2:] == ["late.1", "root.3"]
    assert scratch.state()["late"]["adHoc"] is True


def test_kickoff_takes_a_repository_url_and_a_ref(scratch):
    script(scratch, TWO_WORKERS)
    scratch.git("checkout", "-qb", "side")
    scratch.commit({"baton.toml": (scratch.repo / "baton.toml").read_text()})
    flags = ("--repo", scratch.repo.as_uri(), "--ref", "side", "--wait")
    started = json.loads(scratch.baton("kickoff", "job: Go", *flags, cwd=scratch.notes).stdout)
    assert scratch.baton("diff", started["workspace"], cwd=scratch.notes).stdout.count("+++") == 2
    assert scratch.git("branch", "--list", "baton/*") == ""


@pytest.mark.parametrize(
    ("goal", "slug"),
    [
        ("my-run: fix it", "my-run"),
        ("Fix the café's menu", "fix-cafe-s-menu"),
        ("https://example.com/issues/1", "https-example-com-issues-1"),
        ("--help me", "help-me"),
    ],
)
def test_goals_name_runs(goal, slug):
    assert slug_for(goal) == slug


def test_any_language_gives_a_usable_slug():
    assert slug_for("添加导出按钮").startswith("run-")
    assert slug_for("添加导出按钮") != slug_for("修复登录")
