"""What lands has a real message, which has been through the repository's hooks."""

import pytest

from baton.git import messages
from tests.harness import task
from tests.real.agents import program

TRAILERS = "Baton-Run: job\nBaton-Task: a"


def hook(scratch, name, script):
    scratch.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (scratch.repo / ".git/hooks" / name).chmod(0o755)


def says(message):
    return f"ok '## Commit message\\n{message}'"


def message(scratch):
    return scratch.git("log", "--format=%B", "main..baton/job")


@pytest.mark.parametrize(
    ("repair", "wanted"),
    [
        ("ok", "Add a\n\nIt was missing."),
        (says("(unchanged)"), "Add a\n\nIt was missing."),
        (says("`Add only a`"), "Add only a"),
    ],
)
def test_the_agents_last_message_lands(scratch, repair, wanted):
    scratch.configure(check="test ! -e bad")
    first = says("Add a\\n\\nIt was missing.")
    scratch.agent(f"case $N in 1) touch a bad; {first} ;; *) rm bad; {repair} ;; esac")
    scratch.plan(task("a"))
    scratch.run()
    assert "## Commit message" in scratch.prompt("a.1")
    assert message(scratch) == f"{wanted}\n\n{TRAILERS}"


def test_a_round_writes_its_message_too(scratch):
    scratch.agent("touch a; returns autopilot complete none '\\n## Commit message\\nAdd a'")
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n.task = "Work"\n')
    scratch.run()
    assert message(scratch) == "Add a\n\nBaton-Run: job\nBaton-Task: x/n"


def test_the_hooks_add_to_a_message_once_and_a_refusal_goes_back(scratch):
    hook(scratch, "prepare-commit-msg", 'echo "Signed-off-by: $(git config user.name)" >> "$1"')
    hook(scratch, "commit-msg", 'grep -q "^feat: " "$1" || { echo "no type"; exit 1; }')
    scratch.configure(check="test ! -e bad")
    scratch.agent(f"""case $N in
      1) touch a bad; {says("Add a")} ;; 2) {says("feat: add a")} ;; *) rm bad; ok ;;
    esac""")
    scratch.plan(task("a"))
    scratch.run()
    assert "commit-msg hook rejects its commit message.\nno type" in scratch.prompt("a.2")
    assert message(scratch) == f"feat: add a\n\n{TRAILERS}\nSigned-off-by: Test"


def test_an_agent_that_writes_none_gets_one_in_the_style_of_the_log(scratch):
    for name in "xy":
        scratch.commit({name: "x"}, f"feat({name}): add {name}")
    scratch.plan(task("a", scopedGoal="Fix the parser."))
    scratch.run()
    assert message(scratch) == f"fix: fix the parser\n\n{TRAILERS}"


@pytest.mark.parametrize(
    ("goal", "subject"),
    [
        (
            "Add click.ByteSize in src/click/types.py, which converts strings such as 10 MB.",
            "Add click.ByteSize in src/click/types.py",
        ),
        ("add a flag, e.g. -v. Then test it.", "Add a flag, e.g. -v"),
        ("# Export\n- as CSV\n- as JSON", "Export"),
        ("Move the parser\ninto its own file", "Move the parser into its own file"),
        (f"Rename {'very ' * 11}old to the newer name", f"Rename {'very ' * 11}old"),
        ("添加导出按钮。然后测试。", "添加导出按钮"),
        ("\x1b", "Update the project"),
    ],
)
def test_a_subject_that_is_made_from_a_goal_cuts_no_word(goal, subject):
    made = messages.from_goal(goal, ["Begin"])
    assert made.partition("\n")[0] == subject
    assert all(len(row) <= 72 for row in made.split("\n"))


def test_trailers_join_the_agents_own_and_replace_forged_ones():
    written = "Add a\n\nCloses: #4\nBaton-Task: other"
    assert messages.with_trailers(written, TRAILERS) == f"Add a\n\nCloses: #4\n{TRAILERS}"


@pytest.mark.real
def test_commitlints_own_hook_passes_on_a_result(scratch):
    commitlint = program("commitlint")
    (scratch.root / "bin/node").symlink_to(program("node"))
    lint = f"{commitlint} --default-config"
    scratch.commit({"x": "x"}, "feat: add x")
    scratch.commit({"y": "y"}, "fix: mend y")
    hook(scratch, "commit-msg", f'{lint} --edit "$1"')
    scratch.agent(f"""echo $T > $T.txt; case $T.$N in
      a.1) {says("Added some Stuff.")} ;; a.2) {says("feat(a): add a")} ;; *) ok ;;
    esac""")
    goal = "Add click.ByteSize in src/click/types.py, which converts strings such as 10 MB. " * 3
    scratch.plan(task("a"), task("b", scopedGoal=goal))
    scratch.run()
    assert "type may not be empty" in scratch.prompt("a.2")
    assert sorted(scratch.turns()) == ["a.1", "a.2", "b.1"]
    scratch.git("-c", f"alias.lint=!{lint} --from main --to baton/job", "lint")


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        (
            "```text\\nAdd a\\n\\nIt was missing.\\n```\\n\\nAnything else?",
            "Add a\n\nIt was missing.",
        ),
        ("Unchanged files are skipped", "Unchanged files are skipped"),
        ("Add a\\n\\nBaton-Run: job\\nBaton-Task: another", "Add a"),
        ("Add a café", "Add a café"),
    ],
)
def test_a_message_lands_as_it_was_meant(scratch, written, wanted):
    scratch.git("config", "i18n.commitEncoding", "ISO-8859-1")
    scratch.git("config", "i18n.logOutputEncoding", "UTF-8")
    scratch.agent(f"touch a; {says(written)}")
    scratch.plan(task("a"))
    scratch.run()
    assert message(scratch) == f"{wanted}\n\n{TRAILERS}"


def test_a_hook_that_fails_with_the_work_stashed_loses_none_of_it(scratch):
    hook(scratch, "pre-commit", "test ! -e bad || { git stash -q; exit 1; }")
    scratch.agent("case $N in 1) touch a bad ;; *) rm bad ;; esac; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", "a"}


def test_a_hook_that_passes_with_the_work_stashed_loses_none_of_it(scratch):
    hook(scratch, "pre-commit", "git stash -q")
    scratch.agent("touch a; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", "a"}
