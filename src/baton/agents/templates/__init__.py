"""What Baton tells an agent about the way that it is run, as opposed to its task.

These are filled in supervisors and bridges, which must start quickly. So they use `str.format`,
and unlike the Jinja templates of `baton.prompts`, a project cannot override them.
"""

from pathlib import Path


def fill(name: str, /, **values: object) -> str:
    return Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8").format(**values)
