"""The rules with a make-believe world around them: no process, no git and no clock.

A commit is a set of changes. The check fails on a tree that has a bad change and not its mend.
"""

from contextlib import suppress
from itertools import count

import msgspec

from baton.errors import BatonError
from baton.model import events
from baton.model.agent import Failure, Outcome, Session, Usage
from baton.model.config import Config
from baton.model.effects import Check, Look, Merge, Move, Turn
from baton.model.jobs import CheckResult, CommandRun, TurnResult
from baton.model.plan import Plan, TaskSpec
from baton.model.records import Evidence
from baton.model.replies import Handoff, Return
from baton.model.run import Options, RunInfo
from baton.rules import plans, promises, runs, step
from baton.store.database import Store


def encoded(state):
    tables = (
        state.tasks,
        state.scopes,
        state.lines,
        state.inbox,
        state.outbox,
        state.passes,
        state.notices,
        state.feedback,
    )
    return msgspec.to_builtins([state.run, *map(dict, tables)])


class World:
    def __init__(self, shape="tree", *, planner=False, **settings):
        self.now = 1_800_000_000.0
        self.commits = {"base": frozenset()}
        self.main = "base"
        self.names = count(1)
        self.store = Store.in_memory()
        run = RunInfo(
            id="r",
            slug="job",
            shape=shape,
            worktree="..",
            workspace="w",
            base_ref="main",
            created_at=self.now,
        )
        self.state = runs.begin(run, Plan(goal="Goal", root_slug="job"), "base", planner=planner)
        self.config = Config(**{"agent": "one", "max_parallel_checks": 2, **settings})
        self.restart(reload=False)

    def restart(self, *, reload=True):
        if reload:
            self.state = self.store.load()
        self.send(events.Configure(self.config, Options(), {"one": []}))

    def send(self, *happenings):
        """One step of the engine. A refused command must have changed nothing."""
        for event in happenings:
            before = encoded(self.state) if isinstance(event, events.Command) else None
            try:
                step.apply(self.state, event, self.now)
            except BatonError:
                assert encoded(self.state) == before
                raise
        step.dispatch(self.state, self.now)
        self.store.save(self.state)
        assert promises.dropped(self.state) == []

    def offer(self, command):
        with suppress(BatonError):
            self.send(command)

    def wait(self):
        """Jump to the next time at which anything can happen by itself."""
        self.now = self.state.run.wake_at or self.now + 1
        self.send(events.Tick())

    def records(self, kind):
        return [record for _, record in self.store.records(kind)]

    # Git.

    def commit(self, changes):
        known = next((name for name, held in self.commits.items() if held == changes), None)
        name = known or f"c{next(self.names)}"
        self.commits[name] = frozenset(changes)
        return name

    def failing(self, commit):
        held = self.commits[commit]
        return {each for each in held if each.startswith("bad") and f"mend {each}" not in held}

    def is_green(self, commit):
        return not self.failing(commit)

    # Effects.

    def pending(self, kind=object):
        started = (e for e in self.state.outbox.values() if getattr(e, "checkout", 1) is not None)
        return [effect for effect in started if isinstance(effect, kind)]

    def turn_of(self, key):
        return self.state.outbox[self.state.tasks[key].effect]

    def carry_out(self, effect, *, conflict=False, lost=False):
        """The event that ends any effect but a turn."""
        if isinstance(effect, Merge):
            event = events.Merged(effect.id, effect.onto)
            for key, commit in effect.commits.items():
                if conflict and key == list(effect.commits)[-1]:
                    event.conflicts[key] = ["file"]
                else:
                    event.commit = self.commit(self.commits[event.commit] | self.commits[commit])
                    event.merged.append(key)
            event.fingerprint = event.commit
            event.files = sorted(self.commits[event.commit] - self.commits[effect.onto])
            return event
        if isinstance(effect, Check):
            code = 0 if self.is_green(effect.commit) else 1
            ran = [CommandRun(command, code) for command in effect.commands]
            return events.Checked(effect.id, effect.commit, CheckResult(runs=ran, lost=lost))
        if isinstance(effect, Move):
            return events.Moved(effect.id)
        if isinstance(effect, Look):
            lacks = self.commits[self.main] - self.commits[self.state.root.tip]
            return events.Looked(effect.id, self.main if lacks else None)
        return events.Finished(effect.id)

    def ending(self, turn, work="good", failure=None, cost=None, **said):
        """The event that ends a turn. `work` is good (which mends too), bad or none."""
        changes = set().union(*(self.commits[each] for each in (turn.start, *turn.merge)))
        if work == "good":
            changes |= {f"mend {each}" for each in changes if each.startswith("bad")}
        if work != "none":
            changes.add(f"{work} {turn.id}")
        outcome = Outcome(
            session=Session(turn.id) if turn.checkout % 2 else None,
            usage=Usage(cost_usd=cost),
            failure=Failure(failure, "It died.") if failure else None,
        )
        commit = None if self.state.tasks[turn.task].plans else self.commit(changes)
        result = TurnResult(outcome=outcome, commit=commit, changed=work != "none")
        return events.TurnEnded(turn.id, result, turn.start, **said)

    def returning(self, turn, tag="autopilot", status="complete", role="none", work="good", **more):
        line = self.state.lines[self.state.tasks[turn.task].line]
        headers = {"line": line.name, "node": line.node, **more}
        cost = headers.pop("cost", None)
        returned = Return(tag=tag, goal_status=status, next_role=role, **headers)
        return self.ending(turn, work, cost=cost, returned=returned)

    def plan_of(self, turn):
        scope = self.state.scopes[self.state.tasks[turn.task].leads]
        return msgspec.structs.replace(plans.current(self.state, scope), decisions=[])

    def settle(self):
        """Carry out everything that needs no agent."""
        while effects := [each for each in self.pending() if not isinstance(each, Turn)]:
            self.send(*map(self.carry_out, effects))

    def succeed(self, key, work="good"):
        self.send(self.ending(self.turn_of(key), work, handoff=Handoff("success")))

    def evidence(self, key):
        """What the gates have said of a task, as "gate: result"."""
        return [
            f"{each.gate}: {each.result}" for each in self.records(Evidence) if each.task == key
        ]


def planned(*specs, **settings):
    """A world with a plan that the user wrote. A bare name stands for a plain worker."""
    world = World(**settings)
    specs = [TaskSpec(each, "worker", "Goal") if isinstance(each, str) else each for each in specs]
    world.send(events.EditPlan(Plan(goal="Goal", root_slug="job", tasks=specs)))
    world.settle()
    return world
