"""baton.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}

Duration = (
    Annotated[str, Meta(pattern=r"^[0-9]+(\.[0-9]+)? ?[smhd]$")] | Annotated[float, Meta(gt=0)]
)
Count = Annotated[int, Meta(ge=1)]
Dollars = Annotated[float, Meta(gt=0)]
Rate = Annotated[float, Meta(ge=0, le=1e6)]


def seconds(duration: str | float) -> float:
    """The length of a duration such as "30m". A bare number counts seconds."""
    if isinstance(duration, str):
        return float(duration[:-1]) * _UNITS[duration[-1]]
    return duration


class Toml(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Price(Toml):
    """Dollars for a million tokens."""

    input: Rate
    output: Rate
    # Unset, tokens that are read from the cache cost as much as other input.
    cached_input: Rate | None = None


class AgentConfig(Toml):
    """One `[agents.NAME]` table, or a built-in agent."""

    # One of the kinds in `agents/registry.py`.
    kind: str
    command: list[str] = []
    args: list[str] = []
    env: dict[str, str] = {}
    model: str | None = None
    models: list[str] = []
    # By model, or "*" for any. They are used when the agent reports tokens but no cost.
    prices: dict[str, Price] = {}
    # For "acp": the id of the method to authenticate with.
    login: str | None = None
    # More folders where the agent keeps its own state, which the sandbox leaves writable.
    state: list[str] = []
    # For "external": how long work may wait for a claim, and how long a claim lasts unrenewed.
    claim_timeout: Duration = "10m"
    lease: Duration = "75m"


class RoleConfig(Toml):
    """One `[roles.NAME]` table."""

    agent: str | None = None
    model: str | None = None
    fallback: list[str] = []


class TemporalConfig(Toml):
    """The `[temporal]` table. An API key comes from TEMPORAL_API_KEY, and is never stored."""

    address: str
    namespace: str = "default"
    queue: str = "baton"
    remote: str = "origin"
    # How long a host may leave an attempt unanswered before the attempt is lost.
    host_timeout: Duration = "2m"
    # Unset, it is on when there is an API key or any of the settings below.
    tls: bool | None = None
    # Paths of PEM files.
    tls_ca: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None
    tls_server_name: str | None = None


class Config(Toml):
    """The settings of a run."""

    agent: str | None = None
    approve: bool = False
    max_parallel: Count = 4
    max_runs: Count = 2
    setup: str | None = None
    setup_inputs: list[str] = []
    check: str | None = None
    test_report: str | None = None
    guarded: list[str] = []
    task_check: str | None = None
    check_timeout: Duration = "30m"
    max_parallel_checks: Count | None = None
    turn_timeout: Duration = "75m"
    silence_timeout: Duration = "30m"
    copy: list[str] = []
    pass_env: list[str] = []
    budget_usd: Dollars | None = None
    max_turns: Count | None = None
    max_depth: Count = 4
    max_turns_per_day: Count = 500
    keep_rounds: Count = 500
    budget_usd_per_day: Dollars | None = None
    sandbox: Literal["auto", "off"] = "auto"
    sandbox_write: list[str] = []
    sandbox_read: list[str] = []
    notify: str | None = None
    roles: dict[str, RoleConfig] = {}
    models: dict[str, str] = {}
    agents: dict[str, AgentConfig] = {}
    temporal: TemporalConfig | None = None

    @property
    def role_agents(self) -> list[str]:
        """The agents that the roles name, fallbacks included."""
        return [name for r in self.roles.values() for name in (r.agent, *r.fallback) if name]
