"""The commands that a project's CI runs on each change."""

import re
from collections.abc import Iterator
from typing import Any

from baton.onboarding.project_files import ProjectFiles, table_at
from baton.onboarding.scripts import ShellCommand, commands_in, joined

_WORKFLOWS = r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml"
_OTHER_YAML = (
    r"(\.gitlab-ci|\.circleci/config|\.travis|\.?azure-pipelines|bitbucket-pipelines|\.drone"
    r"|\.woodpecker(/[^/]+)?|\.buildkite/pipeline)\.ya?ml"
)
_SCRIPT_KEYS = ("run", "script", "before_script", "install", "command", "commands", "bash")
_MOST_VARIANTS = 20
_ON_CHANGE = ("push", "pull_request", "merge_group", "workflow_call")
# An action that checks something, as opposed to one that installs or uploads.
_CHECKING_ACTION = re.compile(
    r"(?!.*(setup|install|upload|report)).*(lint|ruff|pre-commit/|run_fuzz)"
)


def ci_files(files: ProjectFiles) -> list[str]:
    workflows = [name for name in files.matching(_WORKFLOWS) if _on_change(files.data(name, "on"))]
    return [*workflows, *files.matching(_OTHER_YAML), *files.matching("Jenkinsfile")]


def ci_commands(files: ProjectFiles) -> Iterator[ShellCommand]:
    for name in ci_files(files):
        if name == "Jenkinsfile":
            steps = re.findall(r"""\bsh[ (]+('''|\"""|'|")(.*?)\1""", files.text(name), re.DOTALL)
            scripts = [(script, "") for _, script in steps]
        else:
            scripts = list(_scripts(files.data(name), "", {}, set()))
        for script, folder in scripts:
            yield from commands_in(script, name, folder)


def _on_change(triggers: Any) -> bool:
    """A workflow that runs for tags, by the clock or by hand is about something else."""
    if not isinstance(triggers, dict):
        return any(name in _ON_CHANGE for name in _texts(triggers))
    push = triggers.get("push")
    for_tags = isinstance(push, dict) and "tags" in push and "branches" not in push
    return any(name in triggers for name in _ON_CHANGE if name != "push" or not for_tags)


def _scripts(
    node: Any, folder: str, matrix: dict[str, Any], seen: set[int]
) -> Iterator[tuple[str, str]]:
    """Each script, with its folder. The services differ in shape, but little in their keys."""
    if not isinstance(node, dict | list) or id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, dict):
        if str(node.get("runs-on")).startswith("windows"):
            return
        place = (table_at(node, "defaults", "run") or node).get("working-directory")
        folder = joined("", "".join(_texts(place))) or folder
        matrix = table_at(node, "strategy", "matrix") or matrix
        if _CHECKING_ACTION.match(action := "".join(_texts(node.get("uses")))):
            yield action.partition("@")[0], ""
        for key in filter(node.__contains__, _SCRIPT_KEYS):
            for script in _variants("\n".join(_texts(node[key])), matrix):
                yield script, folder
        node = [value for key, value in node.items() if key not in ("with", "env", "strategy")]
    for child in node:
        yield from _scripts(child, folder, matrix, seen)


def _variants(script: str, matrix: dict[str, Any]) -> list[str]:
    """The script for each name in a matrix. Mere versions would only repeat the same command."""
    scripts = [script]
    for key, values in matrix.items():
        use = re.compile(rf"\$\{{\{{ *matrix\.{re.escape(key)} *\}}\}}")
        names = [value for value in _texts(values) if re.fullmatch(r"[A-Za-z][\w:. -]*", value)]
        if names and use.search(script):
            scripts = [use.sub(name, each) for each in scripts for name in names][:_MOST_VARIANTS]
    return scripts


def _texts(value: Any) -> list[str]:
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)
    ]
