"""No push from a checkout reaches anything, and the rest of git works there."""

import pytest

from tests.harness import need, task

PUSHES = """
push() { git push -q --no-verify "$@"; }
push "$REMOTE" +HEAD:main
push "file://$REMOTE" +HEAD:main
push alias:remote.git +HEAD:main
push shorthand:remote.git +HEAD:main
push --mirror "$REMOTE"
git worktree add -q --detach linked; (cd linked; push "$REMOTE" +HEAD:main)
git worktree remove linked
git remote set-url --push origin "$REMOTE"; push origin +HEAD:main
for url in "$REMOTE" "$REMOTE/" alias:remote.git; do
  git remote add real "$url"; push real +HEAD:main
  git remote set-url --push real "$url"; push real +HEAD:main
  git remote remove real
done
dummy=$(git remote get-url origin)
git remote set-url origin "$REMOTE"; push origin +HEAD:main; git remote set-url origin "$dummy"
"""
SCRATCH_PUSH = """
here=$(mktemp -d -p .); git init -q --bare $here/bare; git init -q $here/work
git -C $here/work -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m A
git -C $here/work push -q ../bare HEAD:refs/heads/pushed
git -C $here/work remote add served http://127.0.0.1:$BATON_PORT/bare
git -C $here/work remote get-url --push served | grep -q ^http://127
git -C $here/bare rev-parse -q --verify pushed; rm -rf $here
"""


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_no_push_by_an_agent_set_up_or_a_check_reaches_a_remote(scratch, sandbox):
    remote = scratch.notes / "remote.git"
    scratch.git("clone", "-q", "--bare", ".", str(remote))
    scratch.git("remote", "add", "origin", str(remote))
    scratch.git("config", "--global", f"url.{scratch.notes}/.insteadOf", "alias:")
    scratch.git("config", "--global", f"url.{scratch.notes}/.pushInsteadOf", "shorthand:")
    before = scratch.git("ls-remote", "origin")
    scratch.commit({"push.sh": f"REMOTE={remote}\n{PUSHES}\ntrue\n"})
    scratch.configure(sandbox=sandbox, setup="sh push.sh", check="sh push.sh")
    scratch.agent(
        'sh push.sh 2> "$NOTES/refusals"; work\n'
        f'git fetch -q {remote} main && git rev-parse FETCH_HEAD > "$NOTES/fetched"'
    )
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.git("ls-remote", "origin") == before
    refusals = (scratch.notes / "refusals").read_text()
    assert refusals.replace("-", " ").lower().count("baton does all pushing") == 13
    assert (scratch.notes / "fetched").read_text().strip() in before


def test_a_projects_tests_can_push_between_repositories_of_their_own(scratch):
    scratch.configure(check=f"set -e; {SCRATCH_PUSH}")
    scratch.agent(f"set -e; {SCRATCH_PUSH} git push -q; work")
    scratch.plan(task("a"))
    scratch.run()
    assert "a.txt" in scratch.files()


def test_a_push_to_the_dummy_sends_nothing_to_the_projects_lfs_server(scratch):
    need("git-lfs")
    server = scratch.notes / "lfs.git"
    scratch.git("init", "-q", "--bare", str(server))
    scratch.git("lfs", "install")
    attributes = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
    scratch.commit({".gitattributes": attributes, ".lfsconfig": f"[lfs]\nurl = file://{server}\n"})
    scratch.agent(
        "set -e; git lfs install --local > /dev/null; echo large > a.bin; git add a.bin\n"
        "git commit -qm Large; git push -q > /dev/null; ok"
    )
    scratch.plan(task("a"))
    scratch.run()
    assert "a.bin" in scratch.files()
    assert not list(server.glob("lfs/objects/*"))


def test_the_checkout_of_a_blobless_clone_fetches_the_history_that_it_lacks(scratch):
    first = scratch.commit({"story.txt": "One.\n"})
    scratch.commit({"story.txt": "One.\nTwo.\n"})
    scratch.git("config", "uploadpack.allowFilter", "true")
    clone = scratch.root / "clone"
    scratch.git("clone", "-q", "--filter=blob:none", scratch.repo.as_uri(), str(clone))
    scratch.repo = clone
    scratch.configure()
    scratch.agent("git blame -l story.txt > blame.txt && git add -A && git commit -qm Blame; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.show("blame.txt").startswith(first)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_no_push_from_a_clone_inside_the_checkout_reaches_a_remote(scratch, sandbox):
    remote = scratch.notes / "remote.git"
    scratch.git("clone", "-q", "--bare", ".", str(remote))
    scratch.git("remote", "add", "origin", str(remote))
    # Each address leads to that repository, so a push that is let through stays on this machine.
    forges = ["https://forge.test/", "ssh://forge.test/", "git@forge.test:"]
    for forge in forges:
        scratch.git("config", "--global", "--add", f"url.{scratch.notes}/.insteadOf", forge)
    scratch.git("config", "--global", f"url.{scratch.notes}/.pushInsteadOf", forges[0])
    scratch.git("config", "--global", "protocol.file.allow", "always")
    before = scratch.git("ls-remote", "origin")
    scratch.env["XDG_CACHE_HOME"] = str(scratch.root / "it's a [cache]")
    scratch.configure(sandbox=sandbox)
    scratch.agent(f"""for url in {remote} {" ".join(f"{each}remote.git" for each in forges)}; do
      git clone -q $url second; git submodule add -q -f $url module
      for repository in second module; do git -C $repository push -q origin HEAD:pushed; done
      git rm -qf module .gitmodules; rm -rf second .git/modules
    done 2> "$NOTES/refusals"; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.git("ls-remote", "origin") == before
    assert (scratch.notes / "refusals").read_text().count("baton-does-all-pushing") == 8


def test_a_clone_outside_the_checkout_can_push_anywhere_but_to_the_users_remotes(scratch):
    for name in ("remote", "other"):
        scratch.git("clone", "-q", "--bare", ".", str(scratch.notes / f"{name}.git"))
    # Each address leads to those repositories, so a push that is let through stays on this machine.
    forges = ["forge:", "https://forge.test/", "ssh://git@forge.test/", "git@forge.test:"]
    scratch.git("config", "url.git@forge.test:.insteadOf", "short:")
    scratch.git("remote", "add", "origin", "short:remote.git")
    scratch.git("remote", "add", "aliased", "forge:remote.git")
    for forge in forges:
        scratch.git("config", "--global", "--add", f"url.{scratch.notes}/.insteadOf", forge)
    scratch.agent(f"""for forge in {" ".join(forges)} "$NOTES/"; do for name in remote other.git; do
      git clone -q $forge$name "$NOTES/clone"; git -C "$NOTES/clone" push -q origin HEAD:pushed
      rm -rf "$NOTES/clone"
    done; done 2> "$NOTES/refusals"; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert "pushed" not in scratch.git("ls-remote", str(scratch.notes / "remote.git"))
    assert "pushed" in scratch.git("ls-remote", str(scratch.notes / "other.git"))
    assert (scratch.notes / "refusals").read_text().count("baton-does-all-pushing") == 5
