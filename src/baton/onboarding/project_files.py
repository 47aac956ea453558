"""The files that a checkout of the project would have, for `init` to draw conclusions from."""

import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from baton.git.command import Git

_MOST_READ = 1 << 20


class ProjectFiles:
    """One folder of the repository. A file that is missing, ignored or malformed reads as empty."""

    def __init__(self, root: Path, folder: str = "", paths: set[str] | None = None) -> None:
        self._root, self.folder = root, folder
        listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        self.paths = set(Git(root).fields(*listing)) if paths is None else paths

    def within(self, folder: str) -> "ProjectFiles":
        prefix = f"{folder}/" if folder else ""
        paths = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        return ProjectFiles(self._root / folder, folder, paths)

    def __contains__(self, path: str) -> bool:
        return path in self.paths

    def matching(self, pattern: str) -> list[str]:
        return sorted(filter(re.compile(pattern).fullmatch, self.paths))

    def text(self, *names: str) -> str:
        """Of the first of these files that is there."""
        for file in (self._root / name for name in names if name in self.paths):
            if file.is_file():
                with file.open(encoding="utf-8-sig", errors="replace") as stream:
                    return stream.read(_MOST_READ)
        return ""

    def data(self, name: str, *keys: str) -> Any:
        """What a JSON, TOML or YAML file has under these keys, or None."""
        parse: Callable[[str], Any] = {".json": json.loads, ".toml": tomllib.loads}.get(
            Path(name).suffix, _parse_yaml
        )
        try:
            found = parse(self.text(name))
        except (ValueError, RecursionError):
            return None
        return table_at(found, *keys[:-1]).get(keys[-1]) if keys else found

    def table(self, name: str, *keys: str) -> dict[str, Any]:
        return table_at(self.data(name), *keys)

    def ignores(self, path: str) -> bool:
        return Git(self._root).call("check-ignore", "-q", "--", path, ok=(0, 1, 128))[0] == 0


def table_at(data: Any, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one if the data has another shape."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _parse_yaml(text: str) -> Any:
    import yaml

    try:
        # This loader makes only text, lists and tables: `on` stays a word, and tags do nothing.
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(error) from None
