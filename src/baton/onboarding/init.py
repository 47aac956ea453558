"""`baton init`: writing a first baton.toml."""

import json
import os

from msgspec.structs import asdict

from baton.agents import registry
from baton.api.project import Project
from baton.errors import BatonError
from baton.onboarding.proposal import Proposal, propose

# A key, an example for when nothing was found, and what the key is for.
_SETTINGS = (
    ("agent", "claude", "The agent that takes every role, unless [roles.NAME] says otherwise."),
    ("setup", "npm install", "Prepares a checkout, before every turn and check."),
    ("setup_inputs", ["package*.json"], "A checkout skips set-up while these files are unchanged."),
    ("check", "npm test", "A run is done only when this passes."),
    ("test_report", "build/*.xml", "The JUnit XML that the check writes. pytest needs none."),
)


class WrittenConfig(Proposal, kw_only=True):
    path: str
    agent: str | None


def init(project: Project, *, force: bool = False) -> WrittenConfig:
    """Write a baton.toml, with the set-up and check that the repository's files suggest."""
    path = project.path / "baton.toml"
    if path.exists() and not force:
        raise BatonError(f"{path} exists. Edit it, or pass --force to replace it.")
    agent = registry.first_installed(os.environ)
    written = WrittenConfig(**asdict(propose(project.path)), path=str(path), agent=agent)
    text = ""
    for key, example, comment in _SETTINGS:
        value = getattr(written, key)
        line = f"{key} = {json.dumps(value or example, ensure_ascii=False)}"
        text += f"# {comment}\n{line if value else f'# {line}'}\n\n"
    text += 'max_parallel = 4\n# budget_usd = 25\n# copy = [".env"]\n'
    path.write_text(text, encoding="utf-8", errors="replace")
    return written
