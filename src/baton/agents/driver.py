"""The contract between Baton and one kind of agent."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import ClassVar

from baton.model.agent import Activity, Outcome, Request
from baton.secrets import mask

DRIVERS: dict[str, type["Driver"]] = {}

_SUBJECTS = ("command", "file_path", "filePath", "path", "pattern", "url", "query", "description")


def describe_tool(name: str, arguments: object) -> str:
    """A tool call in a few words: its name, and the command or file that it is about."""
    if isinstance(arguments, dict):
        arguments = next((arguments[key] for key in _SUBJECTS if key in arguments), arguments)
    return f"{name}: {mask(str(arguments))[:500]}" if arguments else name


class Driver(ABC):
    """One turn of one agent: a command line, and a reader for what that command prints.

    A driver starts nothing itself. The runner starts the command in the checkout with the prompt
    on stdin, so deadlines, the sandbox and clean-up are the same for every agent.

    A subclass that names a `kind` is entered in `DRIVERS` when `registry` imports it.
    """

    # What `kind` says in baton.toml.
    kind: ClassVar[str]
    # The program to start when the agent's table has no `command`.
    program: ClassVar[str | None] = None
    needs_command: ClassVar[bool] = False
    # A module that it needs, which is installed by the extra that has the kind's name.
    library: ClassVar[str | None] = None
    # An environment variable that it cannot run without.
    key_variable: ClassVar[str | None] = None
    # Whether its cost is reported or estimated with no help from baton.toml.
    counts_cost: ClassVar[bool] = False
    has_sandbox: ClassVar[bool] = False
    # Whether the sandbox shows it every credential. Only for one that runs no agent's commands.
    sees_credentials: ClassVar[bool] = False
    # Whether stdout is the final message itself, rather than lines for `read`.
    plain: ClassVar[bool] = False
    # Whether starting the same turn again picks up its work, rather than doing it twice.
    reattaches: ClassVar[bool] = False
    # Whether someone else does the work, under a lease. Baton cannot confine or stop them.
    leased: ClassVar[bool] = False
    # Whether it has no default model.
    needs_model: ClassVar[bool] = False
    # The reason, if `baton models --check` cannot give it a trial turn.
    untriable: ClassVar[str | None] = None
    # Seconds that it gets after SIGTERM to tidy up. Programs that it starts for that are spared.
    tidies: ClassVar[float] = 0.0
    # The longest prompt that it takes, in bytes. It is told to read a longer one from a file.
    prompt_limit: ClassVar[int | None] = None
    # What later sessions run or obey in its first state folder, which the sandbox keeps read-only.
    # One of the first kind is made if it is missing, with this text or for None as a folder.
    blank_settings: ClassVar[Mapping[str, str | None]] = {}
    other_settings: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            DRIVERS[cls.kind] = cls

    def __init__(self, request: Request, env: Mapping[str, str]) -> None:
        self.request = request
        # The agent's environment, with its table's `env` applied.
        self.env = env
        self.model = request.model or request.agent.model
        # Set on the agent's last event. A process that lingers after it is ended.
        self.finished = False
        # Its last message, if jobs of its own are still running and their end will wake it.
        self.interim: str | None = None
        self.prepare()

    @classmethod
    def announce(
        cls, name: str, env: Mapping[str, str], worktree: Path, repo_url: str | None
    ) -> list[str]:
        """What the user should know before a run. Raises `BatonError` if no turn could work."""
        return []

    def prepare(self) -> None:  # noqa: B027
        """Set up whatever `read` keeps between lines."""

    @abstractmethod
    def command(self) -> list[str]:
        """The command line."""

    def environment(self) -> dict[str, str]:
        """Variables to add to the agent's environment."""
        return {}

    def state_paths(self) -> list[str]:
        """Where the agent keeps its own state, which the sandbox leaves writable."""
        return []

    def folder(self, variable: str, default: str) -> Path:
        """The folder that a variable of the agent names, else `default` under its home."""
        return Path(self.env.get(variable) or Path(self.env.get("HOME") or Path.home(), default))

    def read(self, line: bytes) -> Iterable[Activity]:
        """Take in one line of stdout that opens a JSON object, and say what the agent did."""
        return ()

    def spent(self) -> float | None:
        """The turn's cost so far, for an agent that has to be stopped at its budget."""
        return None

    @abstractmethod
    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        """Judge the turn from what was read, the exit code and the end of stderr."""

    def models_query(self) -> tuple[list[str], bytes] | None:
        """A command line and its stdin that make the agent list its models, if it can."""
        return None

    def models(self, answer: bytes) -> list[str]:
        """The names in what `models_query` printed."""
        return []
