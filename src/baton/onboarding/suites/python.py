"""Python, with uv, Poetry, PDM, Pipenv or pip."""

import re
import shlex
from itertools import pairwise

from baton.onboarding.project_files import ProjectFiles
from baton.onboarding.suites.suite import Clues, Suite
from baton.onboarding.task_files import tox_setting

_RUNNER = r"(py\.?test|unittest|tox|nox|hatch test|(python3? |\./)manage\.py test)\b"
_MANIFESTS = r"pyproject\.toml|setup\.(py|cfg)|requirements[^/]*\.txt|Pipfile|(pytest|tox)\.ini"
_TEST_FILES = r"(.*/)?(test_[^/]*|[^/]*_test)\.py"
_BUILT = r".*\.(pyx|c|cc|cpp|rs|f90)|(.*/)?(hatch_build|pdm_build|build)\.py"
_INPUTS = (
    "**/{pyproject.toml,setup.py,setup.cfg,*.lock,.python-version}",
    "**/*{requirements,constraints}*{.txt,/*.txt}",
)
_FOR_TESTS = ("test", "tests", "testing", "dev")


def python(clues: Clues) -> Suite | None:
    files = clues.files
    manifests, tests = files.matching(_MANIFESTS), files.matching(_TEST_FILES)
    if not (manifests or files.matching(r"(tests?/)?test_[^/]*\.py")):
        return None
    uses_pytest = clues.ci_runs(r"py\.?test") or any("pytest" in files.text(n) for n in manifests)
    unit_tests = files.matching(r"(.*/)?test[^/]*\.py")
    if "manage.py" in files and not uses_pytest:
        command = "python manage.py test"
    elif unit_tests and not tests and not uses_pytest:
        command = "python -m unittest"
    else:
        command = shlex.join(["python", "-m", "pytest", "-q", *_selection(clues)])
    setup, launcher = _environment(clues)
    suite = Suite(setup, [f"{launcher} {command}"], _RUNNER, bool(tests or unit_tests))
    if not files.matching(_BUILT):
        # The project is installed as editable, so only what it requires can go stale.
        named = [word for word in " ".join(setup).split() if word in files]
        suite.setup_inputs = list(dict.fromkeys([*_INPUTS, *named]))
    return suite


def _selection(clues: Clues) -> list[str]:
    """The arguments with which CI chooses its tests, if it always chooses the same."""
    choices = set()
    for command in clues.ci_runs(r"py\.?test"):
        chosen = []
        for before, word in pairwise(command.words):
            path = re.escape(word.removeprefix("./").rstrip("/"))
            if before in ("-m", "-k", "--ignore", "--deselect"):
                chosen += [before, word]
            elif word.startswith(("--doctest-modules", "--ignore=", "--deselect=")) or (
                before not in ("--cov", "-c", "--rootdir", "--cov-config")
                and clues.files.matching(rf"{path}(/.*)?")
            ):
                chosen.append(word)
        choices.add(tuple(chosen))
    return list(choices.pop()) if len(choices) == 1 and "$" not in str(choices) else []


def _environment(clues: Clues) -> tuple[list[str], str]:
    """The commands that install the project and pytest, and the words that run a program there."""
    files = clues.files
    extra = _for_tests(files, "project", "optional-dependencies")
    group = _for_tests(files, "dependency-groups")
    if "uv.lock" in files:
        flags = [f"--group {group}"] if group and group != "dev" else []
        flags += [f"--extra {extra}"] if extra and not group else []
        in_ci = " ".join(command.text for command in clues.ci_runs(f"uv sync|{_RUNNER}"))
        flags += re.findall(r"--all-(?:extras|groups|packages)|--(?:extra|group) [\w-]+", in_ci)
        locked = 'name = "pytest"' in files.text("uv.lock") or group or extra
        sync = " ".join(["uv sync --locked", *dict.fromkeys(flags)])
        return [sync], "uv run --no-sync" if locked else "uv run --no-sync --with pytest"
    if "poetry.lock" in files:
        group = _for_tests(files, "tool", "poetry", "group") or group
        flag = f" --with {group}" if group else f" --extras {extra}" if extra else ""
        return [f"poetry install{flag}"], "poetry run"
    if "pdm.lock" in files:
        return [f"pdm sync{f' --group {extra}' if extra else ''}"], "pdm run"
    if "Pipfile.lock" in files:
        return ["pipenv sync --dev"], "pipenv run"
    setup = ["python3 -m venv .venv"]
    wanted = _pip_arguments(clues, extra)
    if group:
        setup.append(".venv/bin/pip install -q 'pip>=25.1'")
        wanted += ["--group", group]
    # Activating it lets the tests find the project's own programs.
    return [*setup, f".venv/bin/pip install -q {shlex.join(wanted)}"], ". .venv/bin/activate &&"


def _for_tests(files: ProjectFiles, *keys: str) -> str | None:
    """Of the extras or groups in this table of pyproject.toml, the one that tests need."""
    table = files.table("pyproject.toml", *keys)
    with_pytest = [name for name in table if "pytest" in str(table[name])]
    names = [name for name in _FOR_TESTS if name in (with_pytest or table)] + with_pytest
    return shlex.quote(names[0]) if names else None


def _pip_arguments(clues: Clues, extra: str | None) -> list[str]:
    files = clues.files
    installs = [command.words for command in clues.ci_runs(r"(uv )?pip3? install")]
    named = " ".join([*map(" ".join, installs), *tox_setting(files, "deps")])
    lists = [name for name in re.findall(r"-r ?(\S+)", named) if name in files]
    lists = [name for name in lists if not re.search("doc|lint", name)] or files.matching(
        r"((dev|test)[-_])?requirements([-_/](dev|tests?|testing))?\.txt|tests?/requirements\.txt"
    )
    # Conditional lines of tox's have a colon, and are left out with options and variables.
    packages = [word for words in installs if "pytest" in words for word in words]
    packages = [
        each
        for each in [*packages, *tox_setting(files, "deps"), "pytest"]
        if re.fullmatch(r"\w[\w-]*(\[[\w,-]+\])? ?([<>=~!]=? ?[\w.*]+,?)*", each)
        and each not in ("uv", "pip", "pip3", "install")
    ]
    extras = re.findall(r"\.\[([\w,-]+)\]", named) or tox_setting(files, "extras") or [extra or ""]
    project = f".[{extras[0]}]" if extras[0] else "."
    packaged = files.matching(r"setup\.py") or any(
        files.table("pyproject.toml", key) for key in ("project", "build-system")
    )
    return [
        *(["-e", project] if packaged else []),
        *(word for name in dict.fromkeys(lists) for word in ("-r", name)),
        *dict.fromkeys(packages),
    ]
