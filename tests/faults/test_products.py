"""What `setup`, `copy` and hooks put in a checkout helps the work, and is never taken for it."""

import pytest

from tests.harness import task


def hook(scratch, path, script):
    scratch.write({path: f"#!/bin/sh\n{script}\n"})
    (scratch.repo / path).chmod(0o755)


@pytest.mark.parametrize("then", [":", "git add -A; git commit -qm Move"])
@pytest.mark.parametrize(
    "source", [{"copy": ["api/.env"]}, {"setup": "echo secret > api/.env || :"}]
)
def test_a_secret_does_not_land_when_its_folder_is_renamed(scratch, source, then):
    scratch.commit({"api/main.py": "x", ".gitignore": "api/.env\n"})
    scratch.write({"api/.env": "KEY=secret"})
    scratch.configure(**source)
    scratch.agent(f"git mv api server; {then}; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", ".gitignore", "server/main.py"}
    assert "secret" not in scratch.git("log", "-p", "baton/job")


@pytest.mark.parametrize(
    ("deed", "landed"),
    [
        ("git add -A; git commit -qm All", None),
        ("echo mine >> deps.lock", "made\nmine"),
        ("echo mine >> deps.lock; git add -f deps.lock; git commit -qm Lock", "made\nmine"),
        ("git add -f deps.lock", "made"),
    ],
)
def test_an_unignored_file_of_setups_lands_if_the_agent_changes_or_adds_it(scratch, deed, landed):
    scratch.configure(setup="[ -e deps.lock ] || echo made > deps.lock")
    scratch.agent(f"{deed}; work")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.show("deps.lock") if "deps.lock" in scratch.files() else None) == landed


def test_packages_that_an_agent_installs_do_not_land(scratch):
    scratch.configure(setup="mkdir -p env out; touch env/pyvenv.cfg")
    scratch.agent("touch env/six.py out/report.txt; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", "out/report.txt"}


def test_work_that_only_looks_like_a_product_lands(scratch):
    scratch.commit({"web/static/logo": "x", ".gitignore": "dist\n"})
    scratch.configure(setup="mkdir -p .yarn; touch .yarn/state; cp -a web/static web/dist || :")
    scratch.agent("git mv web site; touch .yarn/fix.patch; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.files() == {"README.md", ".gitignore", "site/static/logo", ".yarn/fix.patch"}


def test_a_setup_that_one_folder_guards_still_makes_everything(scratch):
    scratch.commit({"old": "x", ".gitignore": "node_modules\ngenerated\n"})
    setup = "[ -d node_modules ] || { mkdir node_modules; touch generated; }"
    scratch.configure(setup=setup, check="test -e generated", max_parallel_checks=1)
    scratch.agent("rm old; ok")
    scratch.plan(task("a"))
    assert "flaky" not in scratch.run().stderr
    assert scratch.turns() == ["a.1"]


def test_a_product_that_is_rightly_gone_costs_no_install(scratch):
    scratch.commit({"src/one": "x", ".gitignore": "node_modules\n*.out\n"})
    install = "[ -d node_modules ] || { mkdir node_modules; echo $PWD >> $NOTES/installs; }"
    setup = f"{install}; for f in src/*; do touch $(basename $f).out; done"
    scratch.configure(setup=setup, check="true", max_parallel_checks=1)
    scratch.agent("git mv src/one src/two; ok")
    scratch.plan(task("a"))
    scratch.run()
    # Once for the base, and once for the last proof.
    assert (scratch.notes / "installs").read_text().count("/check-") == 2


def test_a_file_that_is_deleted_from_tracked_hooks_stays_deleted(scratch):
    scratch.commit({"hooks/helper": "x", "hooks/other": "x"})
    scratch.git("config", "core.hooksPath", "hooks")
    scratch.configure(check="test -e hooks/helper")
    scratch.agent("rm -f hooks/helper; ok")
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "hooks/helper" in scratch.files()


def test_no_copied_link_leads_out_of_the_checkout(scratch):
    scratch.commit({".gitignore": "local\n"})
    (scratch.root / "outside").write_text("mine")
    (scratch.repo / "local").mkdir()
    (scratch.repo / "local/link").symlink_to(scratch.root / "outside")
    scratch.configure(copy=["local"], sandbox="off")
    scratch.agent("cat local/link > a.txt; echo theirs > local/link; ok")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.show("a.txt"), (scratch.root / "outside").read_text()) == ("mine", "mine")


def test_a_stamp_goes_with_the_product_that_it_vouches_for(scratch):
    scratch.configure(
        setup="mkdir -p .venv; [ -e .done ] || { echo ok > .venv/tool; touch .done; }"
    )
    scratch.agent("cp .venv/tool $T.txt; echo tampered >> .venv/tool; ok")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.show("b.txt") == "ok"


def test_copy_keeps_links_and_points_them_into_the_checkout(scratch):
    scratch.commit({"packages/own/index": "old\n", ".gitignore": "node_modules\n"})
    scratch.write({"node_modules/tool/cli": "x"})
    (scratch.repo / "node_modules/cli").symlink_to("tool/cli")
    (scratch.repo / "node_modules/own").symlink_to(scratch.repo / "packages/own")
    scratch.configure(copy=["node_modules"])
    scratch.agent("""echo $T > packages/own/index
      (readlink node_modules/cli; cat node_modules/own/index) > $T.txt; ok""")
    scratch.plan(task("a"), task("b", dependsOn=["a"]))
    scratch.run()
    assert scratch.show("b.txt") == "tool/cli\nb"


@pytest.mark.parametrize("layout", ["husky", "old husky", "dispatcher", "link"])
def test_the_pre_commit_hook_judges_the_work_however_it_is_installed(scratch, layout):
    refuse = "test ! -e bad"
    if layout == "husky":
        scratch.write({".husky/_/.gitignore": "*"})
        hook(scratch, ".husky/_/pre-commit", refuse)
        scratch.git("config", "core.hooksPath", ".husky/_")
    elif layout == "old husky":
        hook(scratch, ".husky/pre-commit", ". .husky/_/husky.sh")
        scratch.git("add", ".husky")
        scratch.commit({".gitignore": ".husky/_\n"})
        scratch.write({".husky/_/husky.sh": refuse})
        scratch.git("config", "core.hooksPath", ".husky")
    elif layout == "dispatcher":
        hook(scratch, ".git/hooks/pre-commit.d/one", refuse)
        hook(
            scratch,
            ".git/hooks/pre-commit",
            'for f in "$0".d/*; do [ -x "$f" ] && exec "$f"; done; :',
        )
    else:
        hook(scratch, "scripts/hook", '. "$(dirname "$(readlink -f "$0")")/rules"')
        scratch.git("add", "scripts/hook")
        scratch.commit({"scripts/rules": refuse})
        (scratch.repo / ".git/hooks/pre-commit").symlink_to("../../scripts/hook")
    scratch.agent("case $N in 1) touch bad ;; *) rm bad ;; esac; work")
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.turns() == ["a.1", "a.2"]
    assert scratch.git("diff", "--name-only", "main", "baton/job") == "a.txt"


def test_of_what_a_hook_makes_only_what_it_stages_lands(scratch):
    hook(scratch, ".git/hooks/pre-commit", "touch .lintcache index.txt; git add index.txt")
    scratch.plan(task("a"))
    scratch.run()
    assert (scratch.files(), scratch.turns()) == ({"README.md", "a.txt", "index.txt"}, ["a.1"])


def test_sandbox_write_reads_variables_and_makes_nothing_in_the_repository(scratch):
    scratch.configure(sandbox_write=["$NOTES", "$UNSET/cache"])
    scratch.plan(task("a"))
    scratch.run()
    assert scratch.turns() == ["a.1"]
    assert not list(scratch.repo.glob("$*"))


@pytest.mark.parametrize(
    ("settings", "template", "cause"),
    [
        ({"copy": ["config/**.json"]}, None, "write ** alone"),
        ({}, '{% include "worker.md" %}', "includes or extends itself"),
        ({}, '{{ "Turn " + turn }}', "cannot be filled"),
    ],
)
def test_natural_mistakes_in_set_up_are_explained(scratch, settings, template, cause):
    scratch.configure(**settings)
    scratch.write({".baton/prompts/worker.md": template} if template else {})
    scratch.plan(task("a"))
    assert cause in scratch.run(code=2).stderr


def test_what_was_built_from_a_file_that_has_gone_does_not_make_a_run_done(scratch):
    scratch.commit({"src/util": "x", ".gitignore": "dist\n"})
    build = "mkdir -p dist; cp src/* dist"
    scratch.configure(setup=build, check="cat dist/util", max_parallel_checks=1)
    scratch.agent("[ $T.$N = a.1 ] && git mv src/util src/helpers; ok")
    scratch.plan(task("a"))
    assert "cat dist/util" in scratch.run(code=1).stdout
    assert "dist/util: No such file" in scratch.json("inbox")[0]["question"]
