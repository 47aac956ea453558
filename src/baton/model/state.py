"""A run in memory: its tables, the indexes over them, and what the current step has changed."""

from collections import defaultdict
from typing import TypeVar

from baton.model.effects import Effect, Turn
from baton.model.feedback import Feedback
from baton.model.jobs import CommandRun
from baton.model.records import Attention, Record
from baton.model.run import Line, Notice, ProjectCommands, Question, RunInfo, Scope
from baton.model.task import ROOT, Attempt, Phase, Task

T = TypeVar("T")
# Dicts serve as ordered sets, so that the same events always give the same run.
Keys = dict[str, None]
# A queued task's place in line, the lowest first. It ends with the task's key.
Priority = tuple[int, int, int, int, str]


class Table(dict[str, T]):
    """Rows by key. A row that is changed in place must be `put` again."""

    def __init__(self) -> None:
        # The keys that the store has yet to write.
        self.changed: Keys = {}

    def put(self, key: str, row: T) -> None:
        self[key] = row
        self.changed[key] = None

    def remove(self, key: str) -> T | None:
        if key in self:
            self.changed[key] = None
        return self.pop(key, None)


class State:
    """Everything that the rules know. The cost of a step must not grow with its size."""

    def __init__(self, run: RunInfo) -> None:
        self.run = run
        self.tasks: Table[Task] = Table()
        self.scopes: Table[Scope] = Table()
        self.lines: Table[Line] = Table()
        self.inbox: Table[Question] = Table()
        self.outbox: Table[Effect] = Table()
        self.passes: Table[CommandRun] = Table()
        self.notices: Table[Notice] = Table()
        self.feedback: Table[Feedback] = Table()

        self.now = 0.0
        self.records: list[Record] = []
        # The tasks, lines and scopes whose situation has changed, for the rules to look at again.
        self.agenda: Keys = {}
        self.line_agenda: Keys = {}
        self.scope_agenda: Keys = {}
        # Whether this step has seen where the result branch stands.
        self.saw_branch = False
        # Why the user's last edit to the root's plan or board could not be taken.
        self.refused_edit: str | None = None

        self.in_phase: defaultdict[Phase, Keys] = defaultdict(dict)
        self.members: defaultdict[str | None, Keys] = defaultdict(dict)
        self.unfinished: defaultdict[str | None, Keys] = defaultdict(dict)
        self.untold: defaultdict[str | None, Keys] = defaultdict(dict)
        self.dependents: defaultdict[str, Keys] = defaultdict(dict)
        self.groups: defaultdict[tuple[str | None, str], Keys] = defaultdict(dict)
        # One unmet need of each pending task. Until that one moves, the others do not matter.
        self.watching: dict[str, str] = {}
        self.open_feedback: Keys = {}
        # The task that holds each checkout.
        self.checkouts: dict[int, str] = {}
        # Queued tasks, as one heap for each list of agents that may take them.
        self.ready: dict[tuple[str, ...], list[Priority]] | None = None
        self.deferred: Keys = {}
        # Lines by their lower-case name, as agents may spell it.
        self.line_names: dict[str, str] = {}
        # The lines that wait for each line, or under None for any line.
        self.line_waiters: defaultdict[str | None, Keys] = defaultdict(dict)
        # The lines that are due for a lap, and wait for the base's new commits.
        self.base_waiters: Keys = {}
        # When paced lines may begin a lap: by name, and as a heap.
        self.lap_times: dict[str, float] = {}
        self.laps_due: list[tuple[float, str]] = []

    @property
    def root(self) -> Scope:
        return self.scopes[""]

    @property
    def root_planner(self) -> Task | None:
        return self.tasks[ROOT] if self.root.planner else None

    @property
    def setup(self) -> str | None:
        return self.run.config.setup or self.run.baseline.setup

    @property
    def check(self) -> str | None:
        return self.run.config.check or self.run.baseline.check

    @property
    def commands(self) -> ProjectCommands:
        config = self.run.config
        return ProjectCommands(self.setup, self.check, config.task_check, config.test_report)

    def index(self, task: Task) -> None:
        """Enter a new, loaded or edited task in the indexes."""
        self.in_phase[task.phase][task.key] = None
        self.members[task.scope][task.key] = None
        if not task.ended:
            self.unfinished[task.scope][task.key] = None
        if task.group:
            self.groups[task.scope, task.group][task.key] = None
        if not task.told:
            self.untold[task.scope][task.key] = None
        self.checkouts |= {each.checkout: task.key for each in task.attempts if each.checkout}
        if task.spec.depends_on or task.spec.verifies:
            for name in task.spec.needs:
                self.dependents[task.sibling(name)][task.key] = None

    def remove(self, task: Task) -> None:
        """Take out a task that has ended, with the scope that it led. Its siblings must go too."""
        self.tasks.remove(task.key)
        self.scopes.remove(task.key)
        for keys in (self.in_phase[task.phase], self.members[""], self.untold[""], self.agenda):
            keys.pop(task.key, None)
        for index in (self.members, self.unfinished, self.untold, self.dependents):
            index.pop(task.key, None)
        self.scope_agenda.pop(task.key, None)
        self.groups.pop((task.scope, task.group or ""), None)
        self.ready = None  # Its heaps may still name the task.

    def touch(self, task: Task) -> None:
        """Have the task saved, and looked at again."""
        task.updated_at = self.now
        self.tasks.put(task.key, task)
        self.agenda[task.key] = None
        if task.round:
            self.line_agenda[task.round.line] = None

    def touch_line(self, line: Line) -> None:
        """Have the line saved, and looked at again with those that wait for it."""
        self.lines.put(line.name, line)
        self.line_names.setdefault(line.name.lower(), line.name)
        self.line_agenda[line.name] = None
        self.line_agenda |= self.line_waiters.pop(line.name, {}) | self.line_waiters.pop(None, {})

    def touch_scope(self, scope: Scope) -> None:
        self.scopes.put(scope.key, scope)
        self.scope_agenda[scope.key] = None

    def index_all(self) -> None:
        """Build the indexes over rows that have just been loaded."""
        for task in self.tasks.values():
            self.index(task)
        self.open_feedback = {key: None for key, f in self.feedback.items() if not f.outcome}
        self.line_names = {name.lower(): name for name in reversed(self.lines)}
        self.line_agenda, self.scope_agenda = dict.fromkeys(self.lines), dict.fromkeys(self.scopes)

    def line_named(self, name: str) -> Line | None:
        return self.lines.get(self.line_names.get(name.lower(), ""))

    def members_of(self, scope: str) -> list[Task]:
        return [self.tasks[key] for key in self.members[scope]]

    def unfinished_in(self, scope: str | None) -> list[Task]:
        return [self.tasks[key] for key in self.unfinished[scope]]

    def scope_of(self, task: Task) -> Scope:
        return self.scopes[task.scope or ""]

    def planner_of(self, task: Task) -> Task | None:
        """The planner that decides for this task, if one is still at work."""
        key = None if task.scope is None or task.line else self.scopes[task.scope].planner
        return None if key is None or self.tasks[key].ended else self.tasks[key]

    def is_reverted(self, task: Task) -> bool:
        """Whether its work has been taken out, alone or with its subplanner's, and not put back."""
        if task.reverted_by and not self.is_reverted(self.tasks[task.reverted_by]):
            return True
        return bool(task.scope) and self.is_reverted(self.tasks[task.scope or ""])

    def group_of(self, task: Task) -> list[Task]:
        """The members of the task's group, and the tasks that have been added to land it."""
        listed = (self.tasks[key] for key in self.groups.get((task.scope, task.group or ""), ()))
        return sorted((t for t in listed if t.group == task.group), key=lambda t: t.number)

    def needs(self, task: Task) -> list[Task]:
        return [self.tasks[task.sibling(name)] for name in task.spec.needs]

    def waiters(self, task: Task) -> list[Task]:
        return [self.tasks[key] for key in self.dependents.get(task.key, ())]

    def verifiers(self, task: Task) -> list[Task]:
        return [
            each for each in self.waiters(task) if each.spec.verifies and self.target(each) is task
        ]

    def target(self, verifier: Task) -> Task:
        return self.tasks[verifier.sibling(verifier.spec.verifies or "")]

    def owner_of(self, effect: Effect) -> Attempt | Scope | None:
        """What waits for the effect's result, if anything still does."""
        owners: list[Attempt] | list[Scope]
        owners = self.tasks[effect.task].attempts if effect.task else [self.scopes[effect.scope]]
        return next((each for each in owners if each.effect == effect.id), None)

    def is_abandoned(self, effect: Effect) -> bool:
        """Whether the effect only stops something, or is what is being stopped."""
        if effect.task is None:
            return self.scopes[effect.scope].effect != effect.id
        task = self.tasks[effect.task]
        stopped = isinstance(effect, Turn) and task.phase != "running"
        return stopped or task.attempt.effect != effect.id

    def agent_id(self, task: Task) -> str:
        return (task.imported and task.imported.agent_id) or f"ag-{self.run.id}-{task.number}"

    def emit(self, effect: Effect) -> str:
        self.run.effects += 1
        effect.id = f"{self.run.id}-{self.run.effects}"
        self.outbox.put(effect.id, effect)
        return effect.id

    def record(self, record: Record) -> None:
        record.at = self.now
        self.records.append(record)

    def notice(self, notice: Notice) -> None:
        key = f"{notice.task or ''} {notice.text}"
        if key not in self.notices:
            self.notices.put(key, notice)
            self.attention(f"{notice.kind}: {notice.text}", self.tasks.get(notice.task or ""))

    def attention(self, message: str, task: Task | None = None) -> None:
        text = f"{task.key}: {message}" if task else message
        self.record(Attention(task=task.key if task else None, message=text))
