"""The promises, held against random trees and boards and whatever may happen to them.

`World.send` asserts after every step that nothing is dropped.
"""

import os
from typing import get_args

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from baton.errors import InvalidFileError
from baton.formats.plan import read_plan, write_plan
from baton.model import events
from baton.model.agent import FailureMode, Outcome
from baton.model.board import Board, LineSpec, Node
from baton.model.config import RoleConfig
from baton.model.effects import Check, Turn
from baton.model.jobs import TurnResult
from baton.model.plan import Decision, Plan, TaskSpec
from baton.model.replies import GoalStatus, Handoff, Return, Tag, Verification
from baton.model.tallies import GuardReport
from baton.model.team import CiFailed
from baton.rules import holds, plans
from tests.rules.world import World, encoded

NAMES, LINES, NODES, ROLES = "abcdef", ["x", "y", "z"], ["n1", "n2", "n3"], ["code", "test"]
PLACES = [f"{line}/{node}" for line in LINES for node in NODES]


def edit_plan(rng, plan):
    """Add, remove and rewire tasks at random. The result need not be valid."""
    specs = {spec.name: spec for spec in plan.tasks if rng.random() > 0.08}
    for name in rng.sample(NAMES, rng.choice([0, 0, 1, 2, 4] if specs else [1, 3, 5])):
        if name in specs and rng.random() < 0.7:
            continue
        others = [each for each in specs if each != name]
        targets = [each for each in others if specs[each].type != "verifier"]
        kind = rng.choice(["worker"] * 3 + ["subplanner"] + ["verifier"] * 2 * bool(targets))
        specs[name] = TaskSpec(
            name,
            kind,
            "Goal",
            verifies=rng.choice(targets) if kind == "verifier" else None,
            depends_on=rng.sample(others, min(len(others), rng.choice([0, 0, 1, 2]))),
            paths_forbidden=rng.choice([[], [], ["bad*"]]),
            max_attempts=rng.choice([None, None, 2]),
        )
    if rng.random() < 0.3:
        name = rng.choice(sorted(specs))
        change = rng.choice([{"scoped_goal": f"Goal {rng.random()}"}, {"paths_forbidden": []}])
        specs[name] = replace(specs[name], **change)
    decided = rng.sample(sorted(specs), min(len(specs), rng.choice([0, 1, 2])))
    return Plan(
        goal="Goal",
        root_slug="job",
        acceptance_criteria=["Blue"] if rng.random() < 0.1 else plan.acceptance_criteria,
        tasks=list(specs.values()),
        decisions=[Decision(name, rng.choice(["retry", "accept"])) for name in decided],
        questions=[f"Why {rng.randrange(9)}?"] if rng.random() < 0.1 else [],
    )


def random_board(rng):
    """Any board whose names resolve, including those whose waits can never be met."""
    shapes = {line: NODES[: rng.randint(1, 3)] for line in rng.sample(LINES, rng.randint(1, 3))}
    lines, task = {}, lambda: rng.choice(["Task", "Task", "Another"])
    for line, names in shapes.items():
        loops = rng.random() < 0.3
        elsewhere = [f"{other}/{n}" for other in shapes if other != line for n in shapes[other]]
        nodes = {
            name: Node(
                owner=rng.choice(ROLES),
                task="" if name == names[-1] and not loops and rng.random() < 0.3 else task(),
                next_on_done=(names + names)[at + 1] if loops or name != names[-1] else None,
                next_on_partial=rng.choice([None, None, names[0]]),
                after=[rng.choice(elsewhere)] if elsewhere and rng.random() < 0.25 else [],
                proof=rng.random() < 0.05,
            )
            for at, name in enumerate(names)
        }
        for node in nodes.values():
            node.tree = bool(node.task) and rng.random() < 0.1
        lines[line] = LineSpec(
            nodes,
            end_node=None if loops else names[-1],
            done_when=rng.choice([None, "done"]),
            every=rng.choice([None, "30m"]),
        )
    return Board(lines, max_turns_per_day=rng.choice([None, 10]))


class Runs(RuleBasedStateMachine):
    @initialize(
        rng=st.randoms(use_true_random=True), shape=st.sampled_from(["plan", "led", "board"])
    )
    def begin(self, rng, shape):
        self.rng, self.shape, self.past = rng, shape, []
        self.world = World(
            "board" if shape == "board" else "tree",
            planner=shape == "led",
            check=rng.choice([None, "check", "check"]),
            max_parallel=rng.choice([1, 2, 4]),
            max_turns=rng.choice([None, None, 8]),
            max_depth=rng.choice([2, 4]),
            roles={"worker": RoleConfig(fallback=rng.choice([[], ["two"]]))},
        )
        if shape != "led":
            self.edit()

    def checked(self, plan, scope, *, from_planner):
        state = self.world.state
        members = (state.tasks[key] for key in state.members[scope])
        ad_hoc = [task.spec.name for task in members if task.ad_hoc]
        return read_plan(write_plan(plan), "plan", from_planner=from_planner, existing=ad_hoc)

    @rule()
    def edit(self):
        state = self.world.state
        scope = self.rng.choice([state.root, *state.scopes.values()])
        if self.shape == "board" and not scope.key:
            self.world.send(events.EditBoard(random_board(self.rng)))
            return
        plan = edit_plan(self.rng, plans.current(state, scope))
        try:
            plan = self.checked(plan, scope.key, from_planner=False)
            self.world.offer(events.EditPlan(plan, scope.key))
        except InvalidFileError:
            return

    def reply(self, turn):
        rng, world = self.rng, self.world
        task, work = world.state.tasks[turn.task], rng.choice(["good"] * 4 + ["bad", "none"])
        if turn in holds.held_turns(world.state) and rng.random() < 0.3:
            return events.TurnEnded(turn.id, TurnResult(outcome=Outcome(), withdrawn=True))
        if rng.random() < 0.12:
            return world.ending(turn, work, failure=rng.choice(get_args(FailureMode)))
        status = rng.choice(["success"] * 6 + ["partial", "blocked", None])
        verdict = rng.choice([*get_args(Verification), "verifier-failed", None])
        handoff = Handoff(
            status, verification=verdict, tests_changed=rng.choice(["", "Why", "Why"])
        )
        if task.plans:
            plan = world.plan_of(turn)
            plan = plan if plan.tasks and rng.random() < 0.5 else edit_plan(rng, plan)
            try:
                plan = self.checked(plan, task.leads, from_planner=True)
            except InvalidFileError as error:
                return world.ending(turn, handoff=handoff, problems=error.problems)
            return world.ending(turn, handoff=handoff, plan=plan)
        if not task.line:
            ended = world.ending(turn, work, handoff=handoff)
            ended.result.rejection = "The hook says no." if rng.random() < 0.05 else None
            return ended
        if rng.random() < 0.1:
            return world.ending(turn, work, returned=Return(problems=["Garbage."]))
        if rng.random() < 0.5:
            return world.returning(turn, work=work, tests_changed=handoff.tests_changed)
        return world.returning(
            turn,
            rng.choice(get_args(Tag)),
            rng.choice(get_args(GoalStatus)),
            rng.choice([*ROLES, *LINES, "user", "none", "stranger"]),
            work,
            waiting_on=rng.choice([None, "nowhere", *LINES, *PLACES]),
        )

    @precondition(lambda self: self.world.pending())
    @rule(steps=st.integers(1, 12))
    def effects_end(self, steps):
        rng, world = self.rng, self.world
        for _ in range(steps):
            if not (pending := world.pending()):
                return
            ended = []
            for effect in rng.sample(pending, rng.randint(1, min(3, len(pending)))):
                if rng.random() < 0.02:
                    ended.append(events.Failed(effect.id, "git broke"))
                elif isinstance(effect, Turn):
                    ended.append(self.reply(effect))
                else:
                    mishaps = {"conflict": rng.random() < 0.1, "lost": rng.random() < 0.05}
                    ended.append(self.with_surprises(effect, world.carry_out(effect, **mishaps)))
            world.send(*ended)
            self.past += ended
            self.what_is_saved_is_what_is_so()

    def with_surprises(self, effect, event):
        """The user commits, a check is flaky, or the work touches what it is judged by."""
        rng = self.rng
        if isinstance(event, events.Merged) and effect.task and rng.random() < 0.25:
            old_tests = GuardReport(edited=["test"], as_they_were=rng.choice([*self.world.commits]))
            event.guarded = rng.choice([GuardReport(removed=["test"]), old_tests])
        if isinstance(event, events.Checked) and event.result.runs and effect.purpose != "base":
            event.result.runs[0].code |= rng.random() < (0.3 if effect.doubt else 0.1)
        if isinstance(event, events.Moved) and self.rng.random() < 0.03:
            event.published, event.foreign = False, self.world.commit({f"good {effect.id}"})
        return event

    @precondition(lambda self: self.world.state.in_phase["done"])
    @rule()
    def ci_fails(self):
        state = self.world.state
        task = state.tasks[self.rng.choice(list(state.in_phase["done"]))]
        if task.scope is None or task.line or task.spec.verifies:
            self.world.send(CiFailed(None, state.root.tip, "CI failed.", ""))
        else:
            self.world.send(CiFailed(task.key, task.commit, "CI failed.", ""))

    @precondition(lambda self: self.past)
    @rule()
    def a_result_comes_twice(self):
        before = encoded(self.world.state)
        self.world.send(self.rng.choice(self.past))
        assert encoded(self.world.state) == before

    @precondition(lambda self: self.world.state.inbox)
    @rule()
    def someone_answers(self):
        question = self.rng.choice(list(self.world.state.inbox.values()))
        text = self.rng.choice(["accept", "drop", "Try harder.", "50"])
        self.world.offer(events.Answer(question.id, text))

    @precondition(lambda self: self.world.state.tasks)
    @rule()
    def the_operator_steps_in(self):
        rng, state = self.rng, self.world.state
        key, name = rng.choice(list(state.tasks)), f"extra-{rng.randrange(3)}"
        steer = rng.choice(["pause", "resume", "resume", "stop", "goto"])
        commands = [
            events.Cancel([key], cascade=rng.random() < 0.5),
            events.Cancel(None if rng.random() < 0.3 else [key]),
            events.Respawn(key, cascade=rng.random() < 0.5),
            events.Respawn(key),
            events.Accept(key),
            events.Nudge(key, "Mind the gap."),
            events.SetAndon(rng.random() < 0.3, "Stop."),
            events.Spawn(
                TaskSpec(name, "worker", "Goal", depends_on=rng.sample(NAMES, rng.randint(0, 1))),
                rng.choice(list(state.scopes)),
            ),
            events.Sync(self.world.commit({f"good {name}"})),
            *[events.SteerLine(rng.choice(LINES), steer, rng.choice(NODES))]
            * 4
            * bool(state.lines),
        ]
        self.world.offer(rng.choice(commands))

    @rule()
    def time_passes(self):
        self.world.wait()

    @rule()
    def the_engine_restarts(self):
        before = {effect.id for effect in self.world.pending()}
        self.world.restart()
        assert before <= set(self.world.state.outbox)

    @invariant()
    def what_is_saved_is_what_is_so(self):
        assert encoded(self.world.store.load()) == encoded(self.world.state)

    @invariant()
    def nothing_runs_twice(self):
        turns, checks = self.world.pending(Turn), self.world.pending(Check)
        assert len({turn.task for turn in turns}) == len(turns) <= self.world.config.max_parallel
        assert len({turn.checkout for turn in turns}) == len(turns)
        assert len({check.checkout for check in checks}) == len(checks)

    @invariant()
    def done_means_landed_and_checked(self):
        world, state = self.world, self.world.state
        assert world.is_green(state.root.tip) or not state.check
        for task in state.tasks.values():
            if (
                task.phase == "done"
                and task.commit
                and task.scope is not None
                and not task.spec.verifies
            ):
                assert world.commits[task.commit] <= world.commits[state.scope_of(task).tip]
            if task.phase == "done" and task.plans and task.scope is not None:
                assert not state.unfinished[task.leads]
                own = world.commits[state.scopes[task.leads].tip]
                assert own <= world.commits[state.scope_of(task).tip]
        if state.run.status == "done":
            assert not state.outbox
            assert state.root.proved == state.root.tip or not state.check
            assert not state.inbox
            assert all(task.ended for task in state.tasks.values())
            assert state.root_planner is None or state.root_planner.phase == "done"

    @invariant()
    def a_run_never_stalls_in_silence(self):
        state = self.world.state
        if state.run.status == "waiting":
            assert state.inbox or any(line.paused for line in state.lines.values())
        if state.run.status == "running":
            assert self.world.pending() or state.run.wake_at or state.run.andon


TestRuns = Runs.TestCase
TestRuns.settings = settings(
    max_examples=int(os.environ.get("BATON_TEST_EXAMPLES", "150")),
    stateful_step_count=50,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)
