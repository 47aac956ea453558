"""A run to which random things happen: results, mishaps, edits, commands and restarts."""

from random import Random
from typing import get_args

from msgspec.structs import replace

from baton.errors import InvalidFileError
from baton.formats.plan import read_plan, write_plan
from baton.model import events
from baton.model.agent import FailureMode, Outcome
from baton.model.config import RoleConfig, TemporalConfig
from baton.model.effects import Check, Merge, Move, Turn
from baton.model.feedback import Feedback
from baton.model.jobs import CommandRun, TurnResult
from baton.model.plan import TaskSpec
from baton.model.replies import Claim, GoalStatus, Handoff, Return, Tag, Verification
from baton.model.tallies import Comparison, GuardReport, Tally
from baton.model.task import PatchPart, Work
from baton.model.team import CiFailed
from baton.rules import holds, plans
from tests.rules.random_files import LINES, NAMES, NODES, PLACES, ROLES, edit_plan, random_board
from tests.rules.world import World, encoded


class RandomRun:
    """The seed decides everything, so a run that has failed can be played again."""

    def __init__(self, seed):
        self.rng = rng = Random(seed)
        self.past = []
        planner = rng.random() < 0.4
        self.world = World(
            rng.choice(["tree", "tree", "board"]),
            planner=planner,
            check=rng.choice([None, "check", "check"]),
            max_parallel=rng.choice([1, 2, 4]),
            max_turns=rng.choice([None, None, None, 8]),
            approve=seed % 3 == 0,
            temporal=TemporalConfig(address="127.0.0.1:7233") if seed % 4 == 1 else None,
            max_depth=rng.choice([2, 4]),
            roles={"worker": RoleConfig(fallback=rng.choice([[], ["two"]]))},
        )
        self.has_reports = rng.random() < 0.4
        if rng.random() < 0.15:
            self.world.commits["base"] = frozenset({"bad base"})
        # Calm runs get to their end, and stormy ones into corners.
        self.mishaps = rng.choice([0.3, 1, 1, 3])
        self.happenings = {
            self.effects_end: rng.choice([4, 10, 30]),
            self.the_user_edits: rng.choice([0.3, 1, 4]),
            self.the_operator_steps_in: rng.choice([0.3, 1, 4]),
            self.the_user_reviews: rng.choice([0, 0.5, 2]),
            self.someone_answers: 2,
            self.ci_fails: rng.choice([0, 0.5]),
            self.a_result_comes_twice: 0.2,
            self.the_base_grows: 0.3,
            self.world.wait: 1,
            self.the_engine_restarts: 0.3,
        }
        if not planner:
            self.the_user_edits()

    @property
    def state(self):
        return self.world.state

    def step(self):
        self.rng.choices(list(self.happenings), self.happenings.values())[0]()

    def mishap(self, chance):
        return self.rng.random() < chance * self.mishaps

    def users_commit(self, parent):
        return self.world.commit(self.world.commits[parent] | {f"good {self.rng.random()}"})

    def the_base_grows(self):
        self.world.main = self.users_commit(self.world.main)

    def as_read(self, plan, scope, *, from_planner):
        ad_hoc = [task.spec.name for task in self.state.members_of(scope) if task.ad_hoc]
        return read_plan(write_plan(plan), "plan", from_planner=from_planner, existing=ad_hoc)

    # Results.

    def effects_end(self):
        pending = self.world.pending()
        chosen = self.rng.sample(pending, min(len(pending), self.rng.randint(1, 3)))
        ended = [self.result(effect) for effect in chosen]
        self.world.send(*ended)
        self.past += ended

    def result(self, effect):
        if self.mishap(0.02):
            return events.Failed(effect.id, "git broke")
        if isinstance(effect, Turn):
            return self.turn_result(effect)
        event = self.world.carry_out(effect, conflict=self.mishap(0.1), lost=self.mishap(0.05))
        if isinstance(effect, Merge) and effect.task:
            return self.trial_result(effect, event)
        if isinstance(effect, Check):
            self.disturb_check(effect, event.result)
        if isinstance(effect, Move) and self.mishap(0.03):
            event.published, event.foreign = False, self.users_commit(effect.old or "base")
        return event

    def trial_result(self, merge, event):
        rng = self.rng
        if merge.amendable and rng.random() < 0.3:
            amended = self.users_commit(merge.commits[merge.task])
            merge = replace(merge, commits={merge.task: amended})
            event = self.world.carry_out(merge, conflict=self.mishap(0.1))
            event.amended = amended
        event.markers, event.findings = ["file"] * self.mishap(0.02), ["key"] * self.mishap(0.02)
        if self.mishap(0.2):
            old_tests = GuardReport(edited=["test"], as_they_were=rng.choice([*self.world.commits]))
            event.guarded = rng.choice([GuardReport(removed=["test"]), old_tests])
        return event

    def disturb_check(self, check, result):
        result.values = {each.name: self.rng.choice(["1", "2"]) for each in check.measurements}
        if self.mishap(0.01):
            result.setup_failure, result.runs = CommandRun("setup", 1), []
        for run in result.runs:
            if run.command == "broken":
                run.code = 127
            elif check.purpose == "proof":
                # Some trees never pass in an empty checkout.
                run.code |= len(self.world.commits[check.commit]) % 3 == 0
            elif check.purpose != "base":
                run.code |= self.mishap(0.2 if check.doubt else 0.05)
            if self.has_reports and run.command == "check":
                run.comparison = self.comparison(check.commit, check.held_to)

    def comparison(self, commit, bar):
        """Each change is a test, which fails if it is bad and has no mend."""
        now = self.world.failing(commit)
        before = self.world.failing(bar.tests.digest) if bar.tests else set()
        total = len(self.world.commits[commit]) + 1
        return Comparison(
            tally=Tally(commit, total - len(now), total),
            earlier=bar.tests,
            failing=sorted(now),
            newly_failing=sorted(now - before),
            broken=sorted(now - before) if bar.tests else [],
            lost=["gone"] if bar.tests and not bar.excused and self.mishap(0.05) else [],
        )

    def turn_result(self, turn):
        rng, world, task = self.rng, self.world, self.state.tasks[turn.task]
        work = "bad" if self.mishap(0.15) else rng.choice(["good"] * 4 + ["none"])
        if turn in holds.held_turns(self.state) and rng.random() < 0.5:
            return events.TurnEnded(turn.id, TurnResult(outcome=Outcome(), withdrawn=True))
        if turn.admission != "given":
            return events.HostFound(turn.id)
        if self.mishap(0.1):
            return world.ending(turn, work, failure=rng.choice(get_args(FailureMode)))
        if turn.start == task.commit and rng.random() < 0.1:
            turn = replace(turn, start=self.users_commit(turn.start))
        handoff = Handoff(
            rng.choice(["partial", "blocked", None]) if self.mishap(0.2) else "success",
            verification=rng.choice([*get_args(Verification), "verifier-failed", None]),
            measurements=[Claim("size", None, None, "1")],
            tests_changed=rng.choice(["", "Why", "Why"]),
        )
        handoff.winner = rng.choice([1, 2, 2, None])
        if task.plans:
            return world.ending(turn, handoff=handoff, **self.draft(turn))
        if task.line:
            ended = self.round_result(turn, work, handoff.tests_changed)
        else:
            ended = world.ending(turn, work, handoff=handoff)
        ended.result.rejection = "The hook says no." if self.mishap(0.04) else None
        ended.result.unlandable = "It has a nested repository." if self.mishap(0.02) else None
        return ended

    def draft(self, turn):
        rng, planner = self.rng, self.state.tasks[turn.task]
        if planner.scope is None and self.state.run.shape == "board":
            return {"problems": ["Garbage."]} if self.mishap(0.3) else {"board": random_board(rng)}
        plan = self.world.plan_of(turn)
        if not plan.tasks or rng.random() < 0.3:
            # A subplanner with many tasks would seldom get as far as its own gates.
            plan = edit_plan(rng, plan, NAMES if planner.scope is None else NAMES[:1])
        try:
            return {"plan": self.as_read(plan, planner.leads, from_planner=True)}
        except InvalidFileError as error:
            return {"problems": error.problems}

    def round_result(self, turn, work, tests_changed):
        rng, world = self.rng, self.world
        if self.mishap(0.1):
            return world.ending(turn, work, returned=Return(problems=["Garbage."]))
        if rng.random() < 0.5:
            return world.returning(turn, work=work, tests_changed=tests_changed)
        tag, status = rng.choice(get_args(Tag)), rng.choice(get_args(GoalStatus))
        role = rng.choice([*ROLES, *LINES, "user", "none", "stranger"])
        waiting_on = rng.choice([None, "nowhere", *LINES, *PLACES])
        return world.returning(turn, tag, status, role, work, waiting_on=waiting_on)

    def a_result_comes_twice(self):
        if self.past:
            before = encoded(self.state)
            self.world.send(self.rng.choice(self.past))
            assert encoded(self.state) == before

    def ci_fails(self):
        if done := list(self.state.in_phase["done"]):
            task = self.state.tasks[self.rng.choice(done)]
            if task.scope is None or task.line or task.spec.verifies or task.is_auxiliary:
                self.world.send(CiFailed(None, self.state.root.tip, "CI failed.", ""))
            else:
                self.world.send(CiFailed(task.key, task.commit, "CI failed.", ""))

    # People.

    def the_user_edits(self):
        scope = self.rng.choice([self.state.root, *self.state.scopes.values()])
        if self.state.run.shape == "board" and not scope.key:
            self.world.send(events.EditBoard(random_board(self.rng)))
            return
        plan = edit_plan(self.rng, plans.current(self.state, scope))
        try:
            plan = self.as_read(plan, scope.key, from_planner=False)
        except InvalidFileError:
            return
        self.world.offer(events.EditPlan(plan, scope.key))

    def someone_answers(self):
        if questions := list(self.state.inbox.values()):
            question = self.rng.choice(questions)
            usual = "approve" if question.kind == "plan" else "accept"
            text = self.rng.choice([usual, usual, "drop", "retry", "Try harder.", "500"])
            self.world.offer(events.Answer(question.id, text))

    def the_user_reviews(self):
        rng, state = self.rng, self.state
        if not state.tasks:
            return
        task = state.tasks[rng.choice(list(state.tasks))]
        comments = [
            Feedback(
                id=f"comment-{rng.randrange(30)}",
                text="Rename it.",
                about=rng.choice([None, task.key]),
                path=rng.choice([None, "file"]),
            )
            for _ in range(rng.randint(1, 2))
        ]
        mend = Work(commit=self.users_commit(task.commit or state.scope_of(task).tip))
        change = self.users_commit(state.root.tip)
        commands = [
            events.Revise(comments),
            events.Revise(comments),
            events.Recheck(task.key, rng.choice([None, mend]), task.commit),
            events.Patch(
                PatchPart(commit=change, message="Mine", reverts=rng.choice([None, task.key]))
            ),
        ]
        self.world.offer(rng.choice(commands))

    def the_operator_steps_in(self):
        rng, state = self.rng, self.state
        if not state.tasks:
            return
        key, name = rng.choice(list(state.tasks)), f"extra-{rng.randrange(3)}"
        steer = rng.choice(["pause", "resume", "resume", "stop", "goto"])
        spec = rng.choice(
            [
                TaskSpec(name, "worker", "Goal", depends_on=rng.sample(NAMES, rng.randint(0, 1))),
                TaskSpec(name, "verifier", "Goal", verifies=state.tasks[key].spec.name),
            ]
        )
        commands = [
            events.Cancel([key], cascade=rng.random() < 0.5),
            events.Cancel(None if rng.random() < 0.3 else [key]),
            events.Respawn(key, cascade=rng.random() < 0.5),
            events.Respawn(key),
            events.Accept(key),
            events.Nudge(key, "Mind the gap."),
            events.SetAndon(rng.random() < 0.3, "Stop."),
            events.Spawn(spec, rng.choice(list(state.scopes))),
            events.Sync(self.users_commit("base")),
        ]
        if state.lines:
            commands += [events.SteerLine(rng.choice(LINES), steer, rng.choice(NODES))] * 4
        self.world.offer(rng.choice(commands))

    def the_engine_restarts(self):
        before = {effect.id for effect in self.world.pending()}
        self.world.restart()
        assert before <= set(self.state.outbox)
