"""Whole runs through the CLI, with every role in the fake cloud."""

import pytest

from tests.cursor_cloud.conftest import host
from tests.cursor_cloud.fake import ADDRESS, KEY
from tests.harness import eventually, task

SECRET = "the-database-password"


@pytest.fixture
def cloud(scratch):
    def work(run):
        script = f"{{\n{run.preamble}\n}} >&2 && exec {scratch.root}/agent.sh"
        reply = run.agent.sh(script, run.prompt)
        run.agent.push()
        run.requests += 1
        return reply

    with host(scratch.repo, scratch.root, scratch.env) as cloud:
        # The cloud is another machine: nothing that happens to this one ends its processes.
        cloud.env["HOME"], cloud.work = str(cloud.root), work
        scratch.env |= {"CURSOR_API_KEY": KEY, "CURSOR_BACKEND_URL": cloud.url}
        configure(scratch, cloud)
        yield cloud
        scratch.signal("go")


def configure(scratch, cloud, **settings):
    scratch.configure(agent="cursor-cloud", sandbox_write=[str(cloud.remote)], **settings)


def objects(scratch, folder):
    """The content of every object in a repository, whether or not a ref holds it."""
    query = ("cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)")
    rows = (row.split() for row in scratch.git(*query, cwd=folder).splitlines())
    return scratch.git("show", *(name for kind, name in rows if kind != "tree"), cwd=folder)


def test_submodules_that_are_moved_added_and_removed_come_back(scratch, cloud):
    old = scratch.git("rev-parse", "HEAD")
    new = scratch.commit({"news.txt": "News."})
    for name in ("moved", "removed"):
        scratch.git(
            "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(scratch.repo), name
        )
    scratch.git("commit", "-qm", "Add submodules")
    scratch.agent(f"""git rm -q removed; mkdir added
      git config -f .gitmodules submodule.added.path added
      git update-index --add --cacheinfo 160000,{old},moved --cacheinfo 160000,{new},added; ok""")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {".gitmodules", "README.md", "news.txt", "moved", "added"}
    assert scratch.git("rev-parse", "baton/job:moved", "baton/job:added").split() == [old, new]


def test_a_tree_with_a_planner_workers_a_verifier_and_a_repair(scratch, cloud):
    scratch.commit({".gitignore": ".env\n.orchestrate/\n", "shared": "base\n", "lock": "1\n"})
    scratch.write({".env": SECRET})
    setup = "mkdir -p .orchestrate; for f in built .orchestrate/built lock; do cp .env $f; done"
    configure(scratch, cloud, copy=[".env"], setup=setup, check="test -f .env")
    scratch.agent("""case $T.$N in
      root.1) echo walrus > .orchestrate/job/notes.md; echo scribble > README.md
        add_tasks '[{"name": "a"}, {"name": "b"},
                    {"name": "v", "type": "verifier", "verifies": "b"}]'; echo Planned. ;;
      a.1) await b; echo a > shared; cp .orchestrate/job/notes.md a.txt; ok ;;
      b.1) signal b; await go; echo b > shared; ok ;;
      b.2) cat shared a.txt > $NOTES/repair; echo a and b > shared; ok ;;
      v.*) cp shared $NOTES/verified; echo scribble > v.txt; verdict unit-test-verified ;;
      root.2) ls .orchestrate/job/handoffs > $NOTES/handoffs; ok ;;
    esac""")
    refs = scratch.git("for-each-ref")
    process = scratch.start("kickoff", "job: The goal", "--wait")
    eventually(
        lambda: process.poll() is not None or scratch.git("show", "baton/job:a.txt", check=False)
    )
    scratch.signal("go")
    assert process.wait() == 0, (scratch.root / "background.log").read_text()

    assert sorted(scratch.turns()) == ["a.1", "b.1", "b.2", "root.1", "root.2", "v.1"]
    assert sorted(len(agent.runs) for agent in cloud.agents.values()) == [1, 1, 2, 2]
    assert scratch.files() == {".gitignore", "README.md", "a.txt", "lock", "shared"}
    landed = [scratch.show(name) for name in ("README.md", "a.txt", "lock", "shared")]
    assert landed == ["A project.", "walrus", "1", "a and b"]
    repair = (scratch.notes / "repair").read_text()
    assert "<<<<<<<" in repair
    assert repair.endswith("walrus\n")
    assert (scratch.notes / "verified").read_text() == "a and b\n"
    assert (scratch.notes / "handoffs").read_text().split() == ["a.md", "b.md", "v.md"]

    history = scratch.git("log", "baton/job", "--branches=orch", "--name-only", "--format=")
    assert ".orchestrate" not in history
    assert scratch.git("for-each-ref", "refs/remotes", "refs/heads/main", "refs/tags") == refs
    assert cloud.branches() == ["main"]
    pushed = objects(scratch, cloud.remote)
    assert "walrus" in pushed
    assert SECRET not in pushed
    assert KEY not in pushed + objects(scratch, scratch.repo)
    for path in filter(lambda each: each.is_file(), scratch.root.rglob("*")):
        assert KEY.encode() not in path.read_bytes(), path


@pytest.mark.parametrize(("victims", "sandbox"), [("supervisor", "off"), ("machine", "auto")])
def test_a_turn_that_is_lost_rejoins_its_cloud_run(scratch, cloud, victims, sandbox):
    configure(scratch, cloud, sandbox=sandbox)
    scratch.agent("""case $T in
      root) if [ $N = 1 ]; then await go; add_tasks '[{"name": "a"}]'; fi; ok ;;
      *) work ;;
    esac""")
    process = scratch.start("kickoff", "job: The goal", "--wait")
    eventually(lambda: cloud.calls["stream"])
    if victims == "machine":
        scratch.close()
        process.wait()
        process = scratch.start()
    else:
        module = "baton.agents.cursor_cloud.driver"
        [bridge] = scratch.processes(lambda command: module in command)
        bridge.parent().kill()
    eventually(lambda: cloud.calls["stream"] > 1)
    scratch.signal("go")
    assert process.wait() == 0, (scratch.root / "background.log").read_text()
    assert scratch.files() == {"README.md", "a.txt"}
    assert [len(agent.runs) for agent in cloud.agents.values()] == [2, 1]
    assert cloud.branches() == ["main"]


def test_a_run_says_what_it_will_push_and_follows_the_plans_repo_url(scratch, cloud):
    scratch.git("remote", "rename", "origin", "fork")
    scratch.git("remote", "add", "origin", "git@forge.invalid:other/shop.git")
    scratch.plan(task("a"), repoUrl=ADDRESS)
    told = " ".join(scratch.run().stderr.split())
    assert f"under baton-cloud/ on fork, for Cursor to clone from {ADDRESS}." in told
    assert scratch.files() == {"README.md", "a.txt"}


def test_without_a_key_or_a_remote_nothing_starts(scratch, cloud):
    keyless = scratch.baton("kickoff", "job: x", "--wait", env={"CURSOR_API_KEY": ""}, code=2)
    assert "CURSOR_API_KEY is not set" in keyless.stderr
    scratch.git("remote", "remove", "origin")
    assert "git remote add origin" in " ".join(scratch.kickoff(code=2).stderr.split())
    assert (cloud.calls, cloud.branches()) == ({}, ["main"])
    assert not scratch.workspace().exists()


def test_its_models_are_listed(scratch, cloud):
    assert "scripted-large" in scratch.baton("models").stdout
    assert cloud.calls == {"models": 1}
