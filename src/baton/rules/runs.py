"""The first state of a run."""

from baton.model.plan import Plan, TaskSpec
from baton.model.run import RunInfo, Scope
from baton.model.state import State
from baton.model.task import ROOT, PlannerPart, Task
from baton.rules import tasks


def begin(run: RunInfo, plan: Plan, base: str, *, planner: bool) -> State:
    """A run with no tasks yet, but for the root planner if it has one."""
    state = State(run)
    state.now = run.created_at
    root = Scope(key="", slug=run.slug, branch=f"baton/{run.slug}", base=base, tip=base, plan=plan)
    state.touch_scope(root)
    if planner:
        root.planner = ROOT
        spec = TaskSpec(ROOT, "subplanner", plan.goal, model=run.options.model)
        task = Task(
            key=ROOT,
            number=0,
            spec=spec,
            role="planner",
            branch=root.branch,
            scope=None,
            part=PlannerPart(),
        )
        plan.self_agent_id = state.agent_id(tasks.enter(state, task))
    return state
