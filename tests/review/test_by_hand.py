"""`baton open`, `recheck` and `revert`: the user's own changes, through the gates."""

from pathlib import Path

from tests.harness import task

BLOCKED = "case $T in a) echo bad > a.txt; handoff blocked ;; *) work ;; esac"
CHECK = "! grep -q bad *.txt"


def opened(scratch, *names):
    return Path(scratch.baton("open", "job", *names).stdout.strip())


def test_a_mend_in_the_opened_checkout_meets_every_gate_and_no_agent(scratch):
    scratch.commit({".gitignore": "built\n"})
    hook = scratch.repo / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\n! git diff --cached | grep TODO\n")
    hook.chmod(0o755)
    scratch.configure(setup="echo made > built", check=CHECK)
    scratch.agent(BLOCKED)
    scratch.plan(task("a", pathsAllowed=["a.txt"]), task("b"))
    scratch.run("--exit-on-all-done", code=1)

    folder = opened(scratch, "a")
    assert {"a.txt", "b.txt", "built"} <= {each.name for each in folder.iterdir()}
    assert scratch.git("status", "--porcelain", cwd=folder) == ""
    (folder / "mine.md").write_text("TODO\n")
    assert opened(scratch, "a") == folder
    assert "pre-commit hook rejects" in scratch.baton("recheck", "job", "a", code=1).stdout
    (folder / "mine.md").write_text("Outside its paths\n")
    assert "grep -q bad" in scratch.baton("recheck", "job", "a", code=1).stdout
    (folder / "a.txt").write_text("good\n")
    scratch.git("commit", "-qam", "Make it good", cwd=folder)
    assert "a: landed" in scratch.baton("recheck", "job", "a").stdout

    assert "Overruled" not in scratch.run().stdout
    assert sorted(scratch.turns()) == ["a.1", "b.1"]
    assert scratch.files() == {".gitignore", "README.md", "a.txt", "b.txt", "mine.md"}
    assert scratch.git("rev-list", "--count", "main..baton/job") == "2"
    assert scratch.git("log", "-1", "--format=%B", "baton/job").startswith(
        "Do a\n\nMake it good\n\nBaton-Run: job"
    )


def test_run_and_accept_take_up_a_commit_on_a_held_branch_and_overrule_nothing(scratch):
    scratch.configure(check=CHECK)
    scratch.agent("echo bad > $T.txt; handoff blocked")
    scratch.plan(task("a"), task("b"))
    scratch.run("--exit-on-all-done", code=1)
    for name in "ab":
        scratch.git("switch", "-q", f"orch/job/{name}")
        scratch.commit({f"{name}.txt": "good\n"})
    scratch.git("switch", "-q", "main")

    scratch.baton("accept", "job", "a")
    assert "Overruled" not in scratch.run().stdout
    assert [scratch.show(f"{name}.txt") for name in "ab"] == ["good", "good"]
    assert len(scratch.turns()) == 2


def test_a_change_to_the_result_lands_as_one_commit_and_a_conflict_is_settled_by_hand(scratch):
    scratch.configure(check=CHECK)
    scratch.plan(task("a"))
    scratch.run()
    folder = opened(scratch)
    assert "changed nothing" in scratch.baton("recheck", "job", code=2).stderr
    (folder / "later.md").write_text("Not yet\n")
    scratch.git("stash", "push", "-um", "For later", cwd=folder)
    scratch.git("init", "-q", "mine", cwd=folder)
    assert "is a repository of its own" in scratch.baton("recheck", "job", code=2).stderr
    (folder / "mine").rename(scratch.root / "mine")
    (folder / "a.txt").write_text("bad\n")
    scratch.git("commit", "-qam", "Reword a", cwd=folder)
    assert "by-hand-1" in scratch.baton("recheck", "job", code=1).stdout
    (folder / "a.txt").write_text("better\n")
    scratch.baton("recheck", "job")
    assert scratch.git("log", "--format=%s", "main..baton/job").split("\n") == ["Reword a", "Do a"]
    assert scratch.git("stash", "list", cwd=folder) == "stash@{0}: On baton/job: For later"
    scratch.git("stash", "drop", cwd=folder)
    scratch.git("config", "--global", "status.showUntrackedFiles", "no")

    (folder / "b.txt").write_text("mine\n")
    scratch.baton("spawn", "job", "--name", "b", "--goal", "Do b", "--wait")
    assert "has your edits" in scratch.baton("open", "job").stderr
    assert "conflict with newer work in b.txt" in scratch.baton("recheck", "job", code=2).stderr
    scratch.baton("spawn", "job", "--name", "c", "--goal", "Do c", "--wait")
    assert "has your edits" in scratch.baton("open", "job").stderr
    assert "<<<<<<<" in (folder / "b.txt").read_text()
    (folder / "b.txt").write_text("both\n")
    scratch.baton("recheck", "job")
    scratch.run()
    assert (scratch.show("a.txt"), scratch.show("b.txt")) == ("better", "both")
    assert scratch.turns() == ["a.1", "b.1", "c.1"]


def test_opening_again_finishes_a_set_up_and_leaves_out_what_was_dropped(scratch):
    scratch.configure(setup="! test -e $NOTES/signal.offline", check=CHECK)
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    scratch.signal("offline")
    for _ in range(2):
        assert "It is not set up" in scratch.baton("open", "job", "a").stderr
    (scratch.notes / "signal.offline").unlink()
    folder = opened(scratch, "a")
    (folder / "b.txt").write_text("bad\n")
    assert "grep -q bad" in scratch.baton("recheck", "job", "a", code=1).stdout
    assert "orch/job/by-hand-1" not in scratch.baton("answer", "job", "q1", "drop").stdout
    assert (opened(scratch, "a") / "b.txt").read_text() == "b\n"


def test_a_side_branchs_message_lands_and_ignored_files_outlast_the_archive(scratch):
    scratch.commit({".gitignore": "*.local\nout/\n__pycache__/\n"})
    scratch.configure(setup="mkdir -p out; echo made > out/made; test -e a.local || : > a.local")
    scratch.plan(task("a"))
    scratch.run()
    folder = opened(scratch)
    mine = {"a.local": "Edited", "out/deep/result.csv": "1,2", "notes.local": "Mine"}
    for name, text in {**mine, "__pycache__/a.pyc": ""}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    scratch.baton("spawn", "job", "--name", "b", "--goal", "Do b", "--wait")
    assert (opened(scratch) / "b.txt").exists()

    scratch.git("switch", "-qc", "side", cwd=folder)
    (folder / "a.txt").write_text("Later\n")
    scratch.git("commit", "-qam", "Reword a\n\nIt reads better.", cwd=folder)
    scratch.git("switch", "-q", "baton/job", cwd=folder)
    scratch.baton("recheck", "job", code=2)
    scratch.git("merge", "-q", "side", cwd=folder)
    scratch.baton("recheck", "job")
    message = scratch.git("log", "-1", "--format=%B", "baton/job")
    assert message.startswith("Reword a\n\nIt reads better.\n\nBaton-Run")

    scratch.run()
    archived = scratch.json("archive", "job")
    kept = Path(archived["ignoredFiles"]) / "root"
    files = (each for each in kept.rglob("*") if each.is_file())
    assert {str(each.relative_to(kept)): each.read_text() for each in files} == mine
    assert not folder.exists()


def test_a_revert_names_dependents_and_never_leaves_the_result_red(scratch):
    scratch.configure(check="! test -f b.txt || test -f a.txt")
    scratch.agent("[ $T != c ] || echo more >> b.txt; mkdir -p tests; : > tests/test_$T.py; work")
    scratch.plan(task("a"), task("b", dependsOn=["a"]), task("c", dependsOn=["b"]), task("d"))
    scratch.run()
    assert scratch.json("revert", "job", "b", "--dry-run")["dependents"] == [
        {"task": "c", "landed": True, "why": "it depends on b"}
    ]

    said = scratch.baton("revert", "job", "a", code=1).stdout
    assert "b: it depends on a" in said
    assert "test -f a.txt" in said
    assert "a.txt" in scratch.files()
    for name in "cb":
        scratch.baton("revert", "job", name)
    scratch.baton("recheck", "job", "revert-a-1")
    assert "reverted already" in scratch.baton("revert", "job", "a", code=2).stderr

    assert "Overruled" not in scratch.run().stdout
    assert scratch.files() == {"README.md", "d.txt", "tests/test_d.py"}
    assert [key for key, each in scratch.tasks().items() if each["reverted"]] == ["a", "b", "c"]
    assert scratch.git("log", "-1", "--format=%s", "baton/job") == 'Revert "Do a"'
    assert len(scratch.turns()) == 4
