"""A task's commit holds all of the agent's work, and nothing that is not the agent's."""

import subprocess

import pytest

from tests.harness import need, task


def test_a_nested_repository_that_the_agent_committed_lands_as_files(scratch):
    scratch.agent("""git init -q app; echo precious > app/main.py; git -C app add -A
      git -C app -c user.name=A -c user.email=a@example.com commit -qm Begin
      git add -A; git commit -qm 'Scaffold the app'; ok""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.show("app/main.py") == "precious"


def test_what_the_agent_staged_overrides_the_ignore_file(scratch):
    scratch.commit({"secrets.env": "key\n", ".gitignore": "*.gen\n"})
    scratch.agent("""git rm -q --cached secrets.env; echo secrets.env >> .gitignore
      touch keep.gen other.gen; git add -f keep.gen; ok""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", ".gitignore", "keep.gen"}


def test_what_setup_changes_in_tracked_files_is_not_the_agents(scratch):
    scratch.commit({"version.txt": "0\n"})
    scratch.configure(setup="echo $PWD > version.txt")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.git("diff", "--name-only", "main", "baton/job") == "a.txt"


def test_line_ends_that_were_never_normalised_are_not_the_agents(scratch):
    scratch.commit({"old.txt": "a\r\nb\r\n"})
    scratch.commit({".gitattributes": "*.txt text\n"})
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.git("diff", "--name-only", "main", "baton/job") == "a.txt"


def test_a_retry_after_signing_is_mended_lands_only_signed_commits(scratch):
    need("ssh-keygen")
    key = scratch.root / "key"
    scratch.git("config", "commit.gpgsign", "true")
    scratch.git("config", "gpg.format", "ssh")
    scratch.git("config", "user.signingkey", str(key))
    scratch.plan(task("a"))
    assert "could not be signed" in scratch.run(code=1).stdout
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    scratch.agent("ok")
    scratch.baton("respawn", "job", "a")
    scratch.run()
    (commit,) = scratch.git("rev-list", "main..baton/job").split()
    assert "gpgsig" in scratch.git("cat-file", "commit", commit)
    assert scratch.show("a.txt") == "a"


def test_a_conflict_that_is_settled_with_no_edit_lands_signed(scratch):
    need("ssh-keygen")
    subprocess.run(
        ["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", scratch.root / "key"], check=True
    )
    scratch.git("config", "commit.gpgsign", "true")
    scratch.git("config", "gpg.format", "ssh")
    scratch.git("config", "user.signingkey", str(scratch.root / "key"))
    scratch.agent("""case $T.$N in
      a.1) await b; rm README.md ;; b.1) signal b; await c; echo more >> README.md ;;
      c.1) signal c ;;
    esac; ok""")
    scratch.plan(task("a"), task("b"), task("c", dependsOn=["a"]))
    scratch.run()
    assert "b.2" in scratch.turns()
    for commit in scratch.git("rev-list", "main..baton/job").split():
        assert "gpgsig" in scratch.git("cat-file", "commit", commit)


def test_notes_that_clash_as_a_file_and_a_folder_cost_no_turn(scratch):
    scratch.agent("""notes=.orchestrate/job/notes; mkdir -p .orchestrate/job
      case $T in
        a) await b; echo first > $notes ;;
        b) signal b; await after-a; mkdir $notes; echo second > $notes/b.md ;;
        *) signal $T ;;
      esac; work""")
    scratch.plan(task("a"), task("b"), task("after-a", dependsOn=["a"]))
    scratch.run()
    assert sorted(scratch.turns()) == ["a.1", "after-a.1", "b.1"]
    assert (scratch.workspace() / "notes").read_text() == "first\n"


@pytest.mark.parametrize("target", ["nowhere", "other", "lib"])
def test_a_folder_that_becomes_a_link_lands_as_one(scratch, target):
    scratch.commit({"lib/a": "a", "lib/deep/b": "b", "other/a": "another"})
    scratch.agent(f"rm -r lib; ln -s {target} lib; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", "lib", "other/a"}
    assert scratch.show("lib") == target
