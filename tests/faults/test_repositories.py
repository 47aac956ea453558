"""Repositories as people really have them, and the environment that their checks need."""

import json

import pytest

from tests.harness import Scratch, need, task

COMMITS = """signal $T; await a; await b; echo $T > $T.txt
  [ $T = a ] || { git add -A; git commit -qm $T; }; ok"""


def run_two(scratch):
    scratch.agent(COMMITS)
    scratch.configure(check="git status --short && test -f README.md")
    scratch.plan(task("a"), task("b"))
    head = scratch.git("rev-parse", "HEAD")
    scratch.run()
    assert {"a.txt", "b.txt"} <= scratch.files()
    assert scratch.git("merge-base", head, "baton/job") == head == scratch.git("rev-parse", "HEAD")


def clone(scratch, *flags):
    scratch.commit({"README.md": "Second.\n"})
    scratch.git("config", "uploadpack.allowFilter", "true")
    scratch.git("clone", "-q", *flags, scratch.repo.as_uri(), str(scratch.root / "clone"))
    scratch.repo = scratch.root / "clone"
    scratch.git("config", "user.name", "Test")
    scratch.git("config", "user.email", "test@example.com")


def ahead_of_its_remote(scratch):
    clone(scratch)
    scratch.git("checkout", "-qb", "feature", "--track", "origin/main")
    scratch.commit({"unpushed.txt": "x"})


def linked_worktree(scratch):
    scratch.git("worktree", "add", "-q", "-b", "linked", str(scratch.root / "linked"))
    scratch.repo = scratch.root / "linked"
    scratch.commit({"linked.txt": "x"})


def sparse(scratch):
    scratch.commit({"elsewhere/x.txt": "x"})
    scratch.git("sparse-checkout", "set", "here")


def sha256(scratch):
    scratch.repo = scratch.root / "sha256"
    scratch.git("init", "-q", "--object-format=sha256", str(scratch.repo), cwd=scratch.root)
    scratch.env |= {"GIT_AUTHOR_NAME": "T", "GIT_COMMITTER_NAME": "T", "EMAIL": "t@example.com"}
    scratch.commit({"README.md": "x"})


SHAPES = {
    "master": lambda s: s.git("branch", "-m", "master"),
    "trunk": lambda s: s.git("branch", "-m", "trunk"),
    "detached": lambda s: s.git("checkout", "-q", "--detach"),
    "shallow": lambda s: clone(s, "--depth=1"),
    "partial": lambda s: clone(s, "--filter=blob:none"),
    "no-identity": lambda s: s.git("config", "--remove-section", "user"),
    "autocrlf": lambda s: s.git("config", "core.autocrlf", "true"),
    **{each.__name__: each for each in (ahead_of_its_remote, linked_worktree, sparse, sha256)},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_base_works_with_no_configuration(scratch, shape):
    SHAPES[shape](scratch)
    run_two(scratch)
    assert scratch.files() == scratch.files("HEAD") | {"a.txt", "b.txt"}


def test_a_subfolder_of_a_path_with_spaces_and_chinese(tmp_path):
    scratch = Scratch(tmp_path / "我的 home", "a 项目: #1")
    scratch.commit({"deep/文 件.txt": "x"})
    scratch.agent("""case $T.$N in
      root.1) add_tasks '[{"name": "a", "pathsAllowed": ["deep/"]}]' ;;
      root.*) ok ;;
      *) echo y > 'deep/文 件.txt'; git commit -qam 改; echo z > "deep/$(printf 'odd\\377')"; ok ;;
    esac""")
    try:
        done = scratch.baton("kickoff", "添加导出按钮", "--wait", cwd=scratch.repo / "deep")
    finally:
        scratch.close()
    assert scratch.show("deep/文 件.txt", json.loads(done.stdout)["branch"]) == "y"


def test_a_repository_with_no_commits_is_one_clear_error(scratch):
    scratch.git("checkout", "-q", "--orphan", "fresh")
    assert scratch.baton("kickoff", "Go", code=2).stderr.endswith(
        "has no commits yet. Commit something first.\n"
    )


def test_four_checks_at_once_each_have_the_env_file_the_setup_and_a_port(scratch):
    scratch.commit({".gitignore": ".env\n"})
    scratch.write({".env": "KEY=local\n"})
    serve = """import os, pathlib, socket, time
server = socket.create_server(("127.0.0.1", int(os.environ["BATON_PORT"]) + 9))
notes = pathlib.Path(os.environ["NOTES"])
(notes / ("port." + os.environ["BATON_PORT"])).touch()
while len(list(notes.glob("port.*"))) < 4: time.sleep(0.02)"""
    check = f"""grep -q local .env && test -f deps/lib && test "$WANTED,$MODEL_API_KEY" = yes, &&
      $PYTHON -c '{serve}' """
    scratch.configure(
        copy=[".env"],
        setup="grep -q local .env && mkdir -p deps && touch deps/lib",
        pass_env=["NOTES", "PYTHON", "WANTED"],
        max_parallel_checks=4,
    )
    scratch.agent(
        "test -f deps/lib || exit 1; echo $T > $T.txt; git add -A; git commit -qm All; ok"
    )
    scratch.plan(*(task(name, checks=[check]) for name in "abcd"))
    scratch.baton("run", "job", env={"WANTED": "yes", "MODEL_API_KEY": "secret"})
    history = set(scratch.git("log", "--format=", "--name-only", "baton/job").split())
    assert history == {"README.md", ".gitignore", "a.txt", "b.txt", "c.txt", "d.txt"}


def test_a_checkout_is_reused_warm_and_keeps_only_what_setup_made(scratch):
    scratch.commit({".gitignore": "deps/\n*.log\n"})
    install = """test -f .installed ||
      { mkdir -p deps; echo pure | tee deps/lib > .installed; echo cold >> "$NOTES/installs"; }"""
    scratch.configure(setup=install, max_parallel=1)
    scratch.agent("""{ find . -path ./.git -prune -o -print | sort
      cat deps/lib; git stash list; } > $NOTES/saw.$T
      case $T in
        a) touch stray.log .git/index.lock; mkdir empty ;;
        b) rm -r deps ;;
      esac; ok""")
    scratch.plan(task("a"), task("b"), task("c"))
    scratch.run()
    assert len({(scratch.notes / f"saw.{name}").read_text() for name in "abc"}) == 1
    # The base's checkout, the first agent's, and once more after b.
    assert len((scratch.notes / "installs").read_text().split()) == 3


def test_baton_does_not_obey_config_that_an_agent_wrote(scratch):
    scratch.agent("""git config core.fsmonitor "touch $NOTES/obeyed; false"
      git config filter.x.clean "touch $NOTES/obeyed; cat"
      echo '* filter=x' > .gitattributes; work""")
    scratch.plan(task("a"))
    scratch.run()
    assert not (scratch.notes / "obeyed").exists()


def test_files_in_a_repository_that_an_agent_made_land_as_files(scratch):
    scratch.agent("git init -q app; echo x > app/main.txt; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert "app/main.txt" in scratch.files()


@pytest.fixture
def with_submodule(scratch):
    library = scratch.root / "library"
    scratch.git("clone", "-q", ".", str(library))
    scratch.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "vendor/lib"
    )
    scratch.git("commit", "-qm", "Add the library")
    scratch.configure(check="test -f vendor/lib/README.md")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    return scratch


def test_submodules_are_there_for_agents_and_checks(with_submodule):
    scratch = with_submodule
    scratch.agent("cp vendor/lib/README.md $T.txt; git add -A; git commit -qm $T; ok")
    assert "fails on the base" not in scratch.run().stderr
    assert scratch.show("b.txt") == "A project."
    assert scratch.git("ls-tree", "baton/job", "vendor/lib") == scratch.git(
        "ls-tree", "main", "vendor/lib"
    )


def test_edits_in_a_submodule_are_kept_and_need_a_decision(with_submodule):
    scratch = with_submodule
    scratch.agent("echo precious > vendor/lib/new.txt; work")
    assert "submodule" in scratch.run(code=1).stdout
    kept = scratch.git("log", "-p", "--glob=refs/baton/*", cwd=scratch.repo / "vendor/lib")
    assert "+precious" in kept


def pointers(scratch, ref="baton/job"):
    rows = map(str.split, scratch.git("ls-tree", "-r", ref).splitlines())
    return {row[3]: row[2] for row in rows if row[0] == "160000"}


def test_the_usual_setup_for_submodules_works_and_may_build_in_them(with_submodule):
    scratch = with_submodule
    scratch.configure(setup="git submodule update --init && touch vendor/lib/built.o")
    scratch.run()
    assert scratch.turns() == ["a.1", "b.1"]


@pytest.mark.parametrize("then", [":", "git commit -qam Change"])
@pytest.mark.parametrize("change", ["remove", "move", "add", "stage", "check out"])
def test_a_change_to_a_submodules_pointer_lands(with_submodule, change, then):
    scratch, library = with_submodule, with_submodule.repo / "vendor/lib"
    old = scratch.git("rev-parse", "HEAD", cwd=library)
    (library / "README.md").write_text("Newer.\n")
    scratch.git(
        "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam", "New", cwd=library
    )
    new = scratch.git("rev-parse", "HEAD", cwd=library)
    scratch.git("checkout", "-q", old, cwd=library)
    add = f"git -c protocol.file.allow=always submodule add -q -b main {scratch.root}/library other"
    command, after = {
        "remove": ("git rm -q vendor/lib", {}),
        "move": ("git mv vendor/lib moved", {"moved": old}),
        "add": (add, {"vendor/lib": old, "other": old}),
        "stage": (f"git update-index --cacheinfo 160000,{new},vendor/lib", {"vendor/lib": new}),
        "check out": (f"git -C vendor/lib checkout -q {new}", {"vendor/lib": new}),
    }[change]
    then = then.replace("-qam", "-qm") if change == "stage" else then
    scratch.configure()
    scratch.agent(f"[ $T = a ] && {command} >&2 && {then}; work")
    scratch.run()
    assert (pointers(scratch), scratch.turns()) == (after, ["a.1", "b.1"])


def test_a_commit_made_in_a_submodule_is_kept_and_leaves_no_dangling_pointer(with_submodule):
    scratch = with_submodule
    scratch.agent("""(cd vendor/lib; echo precious > new.txt; git add .; git commit -qm Mine)
      git commit -qam Point; work""")
    scratch.run(code=1)
    kept = scratch.git("log", "-p", "--glob=refs/baton/*", cwd=scratch.repo / "vendor/lib")
    assert "+precious" in kept
    assert pointers(scratch, "orch/job/a") == pointers(scratch, "main")


def test_a_moved_submodule_is_filled_and_its_edits_are_kept(with_submodule):
    scratch = with_submodule
    scratch.configure()
    scratch.agent("""case $T in
      a) git mv vendor/lib moved ;;
      b) cp moved/README.md b.txt; git mv moved again; echo precious > again/new ;;
    esac; ok""")
    scratch.run(code=1)
    assert scratch.show("b.txt", "orch/job/b") == "A project."
    assert "+precious" in scratch.git(
        "log", "-p", "--glob=refs/baton/*", cwd=scratch.repo / "vendor/lib"
    )


def test_a_submodule_can_be_moved_on_to_a_commit_that_the_agent_fetches(with_submodule):
    scratch, upstream = with_submodule, with_submodule.root / "library"
    (upstream / "README.md").write_text("Newer.")
    scratch.git(
        "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam", "New", cwd=upstream
    )
    scratch.agent(f"""[ $T = a ] && (cd vendor/lib
        git fetch -q {upstream}; git checkout -q FETCH_HEAD)
      cp vendor/lib/README.md $T.txt; ok""")
    scratch.run()
    assert scratch.show("b.txt") == "Newer."


@pytest.mark.parametrize("then", [":", "git add .; git $WHO commit -qm Mine"])
def test_edits_in_a_submodule_that_the_agent_added_are_not_lost(with_submodule, then):
    scratch = with_submodule
    scratch.agent(f"""WHO='-c user.name=A -c user.email=a@example.com'
      git -c protocol.file.allow=always submodule add -q {scratch.root}/library other
      (cd other; echo precious > new; {then})
      git add -A; git commit -qm Add; ok""")
    scratch.run(code=1)
    assert scratch.show("other/new", "orch/job/a") == "precious"


def test_a_submodule_can_be_made_part_of_the_project(with_submodule):
    scratch = with_submodule
    scratch.agent("rm -rf vendor/lib/.git; : > .gitmodules; echo $T > vendor/lib/README.md; ok")
    scratch.run()
    assert (pointers(scratch), scratch.show("vendor/lib/README.md")) == ({}, "b")


def test_gitmodules_is_read_as_git_reads_it(with_submodule):
    scratch = with_submodule
    scratch.commit({".gitmodules": (scratch.repo / ".gitmodules").read_text().replace(" = ", "=")})
    scratch.run()
    assert pointers(scratch) == pointers(scratch, "main")


def test_a_missing_submodule_is_one_clear_error(with_submodule):
    scratch = with_submodule
    scratch.configure()
    scratch.git("submodule", "deinit", "-q", "--all")
    assert "git submodule update --init" in scratch.run(code=2).stderr
    assert scratch.turns() == []


def test_lfs_files_are_whole_for_agents_and_land_as_pointers(scratch):
    need("git-lfs")
    scratch.git("lfs", "install", "--local")
    scratch.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "large"})
    scratch.configure(check="grep -q large old.bin")
    scratch.agent("""case $T in
      a) cp old.bin new.bin; echo er >> new.bin; git add -A; git commit -qm Larger ;;
      b) cat new.bin > seen.txt ;;
    esac; ok""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.show("new.bin").startswith("version https://git-lfs")
    assert scratch.show("seen.txt") == "largeer"


def test_lfs_files_of_an_agents_earlier_commits_are_kept(scratch):
    need("git-lfs")
    scratch.git("lfs", "install", "--local")
    scratch.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    scratch.agent("for n in 1 2; do echo v$n > a.bin; git add -A; git commit -qm v$n; done; ok")
    scratch.plan(task("a"))
    scratch.run()
    scratch.git("checkout", "-q", "orch/job/a^2~1")
    assert (scratch.repo / "a.bin").read_text() == "v1\n"


def test_lfs_without_git_lfs_is_one_clear_error(scratch):
    scratch.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    (scratch.root / "bin/git-lfs").unlink(missing_ok=True)
    scratch.plan(task("a"))
    assert "Install git-lfs" in scratch.run(code=2).stderr


def test_files_saved_with_a_bom_and_crlf_read_as_clean_ones(scratch):
    scratch.plan(task("a"))
    scratch.board('[lines.x]\nend_node = "n"\nnodes.n.task = "Work"\n', slug="board")
    scratch.agent('if [ "$BATON_LINE" ]; then returns done complete; else work; fi')
    for path in ("baton.toml", ".orchestrate/job/plan.json", ".orchestrate/board/board.toml"):
        text = (scratch.repo / path).read_text().replace(", ", ",\n" if "json" in path else ", ")
        (scratch.repo / path).write_text(text, encoding="utf-8-sig", newline="\r\n")
    scratch.run()
    scratch.run(slug="board")
    assert scratch.turns() == ["a.1", "n.1"]
