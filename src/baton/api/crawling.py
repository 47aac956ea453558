"""Reading and stopping a whole tree, whether it is a run here or only state files in git."""

from contextlib import suppress

from baton.api.project import Project
from baton.api.run import Run
from baton.errors import BatonError
from baton.formats.state import StateFile, TaskRow
from baton.lifecycle.repositories import explained
from baton.plugin_import import takeover
from baton.team.snapshots import branch_of
from baton.team.state_trees import StateBranches, Stopped, Tree, walk
from baton.views import state_file


def crawl(project: Project, branch: str, slug: str, *, fetch: bool = True) -> Tree:
    """The tree whose state is on `branch`, or else on its own state branch."""
    tree = Tree(slug)
    with explained():
        branches = StateBranches(project.repo, tree.problems, fetch=fetch)
        for name in dict.fromkeys([branch, branch_of(slug)]):
            commit = branches.tip(name)
            if root := branches.read(commit, slug):
                tree.tasks = list(walk(root, branches.below(commit)))
                return tree
    missing = f"There is no .orchestrate/{slug}/state.json on {branch} or {branch_of(slug)}."
    advice = "Another clone sees a run only if its plan has syncStateToGit: true."
    raise BatonError(" ".join([missing, advice, *tree.problems]))


def crawl_run(run: Run, *, fetch: bool = True) -> Tree:
    """The tree of a run in this repository, or of a workspace that only the plugin has written."""
    tree = Tree(run.slug)
    with explained(), run.loaded() as (state, _):
        earlier = None if run.started else takeover.earlier_state(run.home.workspace(state.run))
        if earlier:
            below = StateBranches(run.repo, tree.problems, fetch=fetch).below(None)
            tree.tasks = list(walk(earlier, below))
            return tree
        leaders = (state.tasks[key] for key in state.scopes if key)
        led = {(state.scope_of(t).slug, t.spec.name): state.scopes[t.key] for t in leaders}

        def own(parent: StateFile, row: TaskRow) -> StateFile | None:
            scope = led.get((parent.root_slug, row.name))
            return state_file.of_scope(state, scope, []) if scope else None

        tree.tasks = list(walk(state_file.of_scope(state, state.scopes[run.scope], []), own))
    return tree


def run_of(project: Project, branch: str, slug: str) -> Run | None:
    """This repository's own run of that name, unless `branch` holds another tool's."""
    run = next((each for each in project.runs() if each.slug == slug), None)
    if run and branch != branch_of(slug):
        with suppress(BatonError):
            agents = {node.agent_id for node in crawl(project, branch, slug, fetch=False).tasks}
            known = {task.agent_id for task in run.report().tasks}
            return None if any(agents) and not agents & known else run
    return run


def kill_run(run: Run, agent_id: str | None = None) -> Stopped:
    """Stop a run, or one agent's task and all below it. Their work stays on their branches."""
    with run.loaded() as (state, _):
        whole = agent_id in (None, state.scopes[run.scope].plan.self_agent_id)
        task = next((t for t in state.tasks.values() if state.agent_id(t) == agent_id), None)
    if whole:
        return Stopped([each.key for each in run.kill()])
    if task is None:
        raise BatonError(f"{run.slug} has no agent {agent_id}. `baton crawl` lists them.")
    return Stopped([] if task.ended else [each.key for each in run.cancel(task.key)])
