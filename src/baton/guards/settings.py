"""The settings that define a check: which files hold them, and which parts of those count."""

import ast
import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial

from baton.formats.scripts import code_lines, read_ini
from baton.guards.steps import Step, shell_steps

# A file's settings, by dotted key. A reader raises ValueError for a file that is not valid.
Settings = dict[str, object]

_TOOLS = (
    "pytest|coverage|tox|testenv|mypy|pyright|basedpyright|ty|ruff|flake8|pylint|pycodestyle|black"
    "|isort|bandit"
)
_PYTHON_KEYS = (
    rf"(tool[.:])?({_TOOLS})\b|tool\.(hatch\.envs\..*scripts|pdm\.scripts|poe|taskipy)"
    r"|.*entry.points\.pytest11"
)
_PACKAGE_KEYS = r"(jest|mocha|ava|tap|c8|nyc|eslintConfig|eslintIgnore|prettier|xo|workspaces)\b"
_CARGO_KEYS = (
    r"(workspace\.)?(lints|default-members|members)|(?!bench\.).*\.(autotests|(doc)?test|harness)$"
    r"|profile\.(dev|test)\.(debug-assertions|overflow-checks)"
)
_TYPESCRIPT_KEYS = r"compilerOptions\.(strict|no[A-Z]|checkJs|skipLib)|exclude|include|files"
_SKIPS_IN_BUILD = (
    r"(?i)skip|ignoreFailures|FailureIgnore|enabled\W+false|onlyIf|<(in|ex)clude>"
    r"|(in|ex)clude(Tests|Tags|\W+\*)"
)
# Keys that do not decide what passes, and lists that check more as they grow.
_FREE_KEY = re.compile(
    r"\.(deps|dependency_groups|extras|description|markers|(min|target.|python.?)version|requires"
    r"|pythonpath|known.\w+.party|allowlist_externals|labels|depends)$"
    r"|coverage[.:](html|xml|json|paths)"
)
_GROWING_KEY = re.compile(
    r"(^|\.)(testpaths|python_files|testMatch|roots|include|files|(extend-)?select|env_?list"
    r"|members|workspaces(\.packages)?)$"
)
_COMMAND_KEY = re.compile(r"\.commands(_pre|_post)?$")
_TOX_ENVIRONMENT = re.compile(r"(?:testenv:|tool\.tox\.env\.)([\w-]+)\.")
_PIN = re.compile(r"(\buses:\s*[^@\s]+@|\brev:\s*)\S+")
_HOOK = re.compile(
    r"pytest_(collect|ignore_collect|pycollect|runtest|pyfunc|make_collect|itemcollected|cmdline"
    r"|sessionfinish|report_teststatus|load_initial)\w*"
)
_SKIPS_IN_CONFTEST = re.compile(
    r"\b(collect_ignore|pytest_plugins|config\.option\.\w+ =|(skip|xfail|_?exit)\()"
)


def _everything(text: str) -> Settings:
    return {"": [_PIN.sub(r"\1", line) for line in code_lines(text)]}


def _presence(text: str) -> Settings:
    return {}


def _lines(pattern: str, text: str) -> Settings:
    found = [line.strip() for line in code_lines(text) if re.search(pattern, line)]
    return {"": found} if found else {}


def _keys(parse: Callable[[str], object], pattern: str, text: str, under: str = "") -> Settings:
    pairs = _flatten(parse(text), under) if text else ()
    return {k: v for k, v in pairs if re.match(pattern, k) and not _FREE_KEY.search(k)}


def _flatten(value: object, key: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(inner, f"{key}.{name}" if key else name)
    elif isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        for index, inner in enumerate(value):
            yield from _flatten(inner, f"{key}.{inner.get('name', index)}")
    else:
        yield key, value


def _json_with_comments(text: str) -> object:
    for noise in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(rf'(?s)("(?:\\.|[^"\\])*+")|{noise}', lambda match: match[1] or "", text)
    return json.loads(text)


def _conftest(text: str) -> Settings:
    """Its hooks, and whatever skips or exits without a test having asked for it."""
    try:
        nodes = ast.parse(text.removeprefix("\ufeff")).body
    except (SyntaxError, MemoryError):
        # It may be written for a newer Python than this one.
        return _lines(f"{_HOOK.pattern}|{_SKIPS_IN_CONFTEST.pattern}", text)
    found = []
    for node in nodes:
        code, name = ast.unparse(node), getattr(node, "name", "")
        unasked = not name or name.startswith("pytest_") or "autouse=True" in code
        if isinstance(node, ast.ImportFrom):
            # Importing a hook installs it.
            found += [each.name for each in node.names if _HOOK.match(each.name)]
        elif _HOOK.match(name) or (unasked and _SKIPS_IN_CONFTEST.search(code)):
            found.append(code)
    return {"": found} if found else {}


_toml, _cfg = partial(_keys, tomllib.loads), partial(_keys, read_ini)
# ruff: noqa: E501
# A pattern matches the end of a path, and the first that matches applies. Where the first value
# is true, the file changes the check just by being there.
_FILES: list[tuple[str, bool, Callable[[str], Settings]]] = [
    (r"^baton\.toml", True, partial(_toml, "")),
    (r"^\.baton/.*", True, lambda text: {"": text}),
    (r"^\.(github/(workflows|actions)|circleci|buildkite|woodpecker|gitlab/ci)/.*", True, _everything),
    (r"^(\.?(gitlab-ci|travis|drone|cirrus|appveyor|\w+-pipelines)\.ya?ml|Jenkinsfile)", True, _everything),
    (r"^(src/)?(pytest|unittest|mypy|ruff|tox)(\.py|/__(init|main)__\.py)", True, _presence),
    (r"(site|user)customize\.py|node_modules/\.bin/.*", True, _everything),
    (r"conftest\.py", False, _conftest),
    (r"pyproject\.toml", False, partial(_toml, _PYTHON_KEYS)),
    (r"setup\.cfg|tox\.ini", False, partial(_cfg, _PYTHON_KEYS)),
    (r"tox\.toml", True, partial(_toml, "", under="tool.tox")),
    (r"\.?(pytest|mypy)\.ini|\.flake8|\.coveragerc|\.?pylintrc", True, partial(_cfg, "")),
    (r"\.?(pytest|ruff|clippy|rustfmt|nextest)\.toml", True, partial(_toml, "")),
    (r"package\.json", False, partial(_keys, json.loads, _PACKAGE_KEYS)),
    (r"[tj]sconfig[\w.-]*\.json", False, partial(_keys, _json_with_comments, _TYPESCRIPT_KEYS)),
    (r"(jest|vitest|playwright|cypress|karma|ava|eslint)\.(\w+\.)?(conf(ig)?|setup|workspace)\.\w+", True, _everything),
    (r"\.(mocha|eslint|prettier|nyc|c8|tap)rc(\.\w+)?|\.(eslint|prettier)ignore|biome\.jsonc?", True, _everything),
    (r"vite\.config\.\w+", False, partial(_lines, r"\b(test|include|exclude|passWithNoTests)\W*:")),
    (r"\.npmrc", False, partial(_lines, "script|node-options")),
    (r"Cargo\.toml", False, partial(_toml, _CARGO_KEYS)),
    (r"\.cargo/config(\.toml)?", False, partial(_toml, r"alias|.*\.runner")),
    (r"pom\.xml|\w+\.gradle(\.kts)?|(maven\.config|gradle\.properties)", False, partial(_lines, _SKIPS_IN_BUILD)),
    (r"noxfile\.py|\.pre-commit-config\.yaml|pyrightconfig\.json|CTestCustom\.cmake", True, _everything),
    (r"\.(golangci|rubocop)\.\w+|\.rspec|phpunit\.xml(\.dist)?", True, _everything),
]  # fmt: skip


def _kind(path: str) -> tuple[bool, Callable[[str], Settings]] | None:
    rows = (row for row in _FILES if re.search(rf"(?s)(?:^|/)(?:{row[0]})\Z", path))
    return next((row[1:] for row in rows), None)


def holds_settings(path: str) -> bool:
    return _kind(path) is not None


def counts_by_presence(path: str) -> bool:
    kind = _kind(path)
    return kind is not None and kind[0]


def _read(path: str, text: str, tox_words: set[str]) -> Settings:
    kind = _kind(path)
    found = kind[1](text) if kind else {}
    # Of tox's environments, only those that a command or the default list names are run.
    listed = str([value for key, value in found.items() if re.search(r"env_?list$", key)])
    run = tox_words | set(re.findall(r"[\w-]+", listed))
    return {
        key: value
        for key, value in found.items()
        if not (environment := _TOX_ENVIRONMENT.match(key)) or environment[1] in run
    }


def steps(path: str, text: str, tox_words: set[str]) -> list[Step]:
    """The commands among a file's settings."""
    return [
        step
        for key, value in sorted(_read(path, text, tox_words).items())
        if _COMMAND_KEY.search(key)
        for line in (value if isinstance(value, list) else str(value).splitlines())
        for step in shell_steps(str(line), (key,))
    ]


def differ(path: str, old_text: str, new_text: str, tox_words: set[str]) -> bool:
    """Whether a setting changed, other than a command or a list that grew."""
    old, new = (_read(path, text, tox_words) for text in (old_text, new_text))
    return any(
        old.get(key) != new.get(key)
        and not _COMMAND_KEY.search(key)
        and not (_GROWING_KEY.search(key) and _grew(old.get(key), new.get(key)))
        for key in old.keys() | new.keys()
    )


def _grew(old: object, new: object) -> bool:
    before, after = (set(re.findall(r"[^\s,'\[\]{}]+", str(each))) for each in (old, new))
    return bool(old) and before <= after and not any(item[0] == "!" for item in after - before)
