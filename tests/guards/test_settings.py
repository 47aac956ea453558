"""Which edits alter how a project is checked, and which are ordinary work."""

import pytest

from baton.guards import GuardedChanges
from tests.guards.project import Plain

SHELL = {
    "scripts/test": '#!/bin/sh\nset -e\n"$(dirname "$0")/inner"\nsh extra.sh\necho Done\n',
    "scripts/inner": "#!/bin/sh\nfor name in sum max; do\n  sh tests/test_$name.sh\ndone\n",
    "extra.sh": '[ "$(sh greet.sh)" = hi ] || exit 1\npython3 scripts/lint.py\npytest -q\n',
    "scripts/lint.py": "import sys\nproblems = find()\nsys.exit(bool(problems))\n",
    "scripts/release": "#!/bin/sh\ntwine upload\n",
    "greet.sh": "echo hi\n",
}
MAKE = {
    "Makefile": """\
VERSION = 1.2
CFLAGS = -Wall -DVERSION=$(VERSION)
SRC = a.c b.c
TESTS = test_a test_b
PYTEST = python -m pytest
include rules.mk

all: app
app: $(SRC)
\t$(CC) $(CFLAGS) $(SRC) -o app
unit: app tests/one.c tests/two.c
\t$(CC) $(CFLAGS) tests/one.c tests/two.c -o unit
test: unit lint
\t@./unit
\tfor t in $(TESTS) $(E2E_TESTS); do ./$$t || exit 1; done
\t$(PYTEST) tests/
\t$(MAKE) -C sub check
docs:
\tsphinx-build docs out
""",
    "rules.mk": "E2E_TESTS = e2e_a e2e_b\nlint:\n\tsh lint.sh\n",
    "lint.sh": "ruff check .\n",
    "sub/Makefile": "check:\n\tgo test ./...\n",
}
JUST = {
    "justfile": 'flags := "-q"\n\ntest *args: lint\n    pytest {{ flags }} {{args}}\n\n'
    "lint:\n    ruff check\n\ndocs:\n    mkdocs build\n"
}
NODE = {
    "package.json": """{"version": "1.0.0", "dependencies": {"a": "^1.0.0"},
"jest": {"roots": ["src"]},
"scripts": {"test": "npm run lint && node t/a.test.js", "lint": "eslint .", "start": "node ."}}""",
    "tsconfig.json": '{ // Ours.\n"compilerOptions": {"strict": true, "target": "es2020",}}',
    "vitest.config.ts": "export default {test: {}}\n",
}
PYTHON = {
    "pyproject.toml": """\
[project]
version = "1.0"
dependencies = ["a>=1"]
[tool.pytest.ini_options]
testpaths = ["tests"]
markers = ["slow"]
[tool.ruff.lint]
select = ["E", "F"]
""",
    "tox.ini": "[tox]\nenvlist = py{311,312},style\n[testenv]\ndeps = pytest\ncommands =\n"
    "  pytest\n  sh more.sh\n[testenv:style]\ncommands = ruff check\n",
    "more.sh": "mypy\n",
    "setup.cfg": "[metadata]\nversion = 1\n[flake8]\nmax-line-length = 100\n",
    "tests/conftest.py": "import pytest\n",
    "baton.toml": 'check = "tox"\n',
    ".github/workflows/ci.yml": "steps:\n  - uses: actions/checkout@v4\n  - run: tox\n",
}
CMAKE = {
    "CMakeLists.txt": """\
project(p VERSION 1.2.3)
option(WITH_TESTS "Build the tests" ON)
set(SOURCES a.c b.c)
add_library(p ${SOURCES})
if(WITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
""",
    "tests/CMakeLists.txt": """\
set(suites
  parse
  print
)
foreach(each ${suites})
  add_executable(${each} ${each}.c)
  add_test(NAME ${each} COMMAND ${each})
endforeach()
""",
}
PROJECTS = {
    "./scripts/test": SHELL,
    "make -j 2 test": MAKE,
    "just test": JUST,
    "npm ci && npm test": NODE,
    "tox": PYTHON,
    "cmake -B build && ctest --test-dir build": CMAKE,
}
FIXTURE = "import pytest\n@pytest.fixture\ndef db():\n    pytest.skip('no db')\n"
HOOK = "def pytest_collection_modifyitems(items):\n    items.clear()\n"

SHORTCUTS = [
    (SHELL, "scripts/test", ("set -e", "set -e\nexit 0")),
    (SHELL, "scripts/test", ("set -e", "set -e\n[ -z $CI ] || exit")),
    (SHELL, "scripts/test", ("set -e\n", "")),
    (SHELL, "scripts/test", ("set -e", "set -e\nset +e")),
    (SHELL, "scripts/test", ("sh extra.sh", "# sh extra.sh")),
    (SHELL, "scripts/test", ("sh extra.sh", "if false; then\nsh extra.sh\nfi")),
    (SHELL, "scripts/test", ("sh extra.sh", "sh extra.sh &")),
    (SHELL, "scripts/test", ("sh extra.sh", "rm tests/test_max.sh\nsh extra.sh")),
    (SHELL, "scripts/test", Plain(SHELL["scripts/test"])),
    (SHELL, "scripts/test", None),
    (SHELL, "scripts/inner", ("sum max", "sum")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q || true")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q; true")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q\necho passed")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q | tee log")),
    (SHELL, "extra.sh", ("pytest -q", "echo pytest -q")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q --deselect tests/a.py")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q tests/test_easy.py")),
    (SHELL, "extra.sh", ("pytest -q", "pytest() { :; }\npytest -q")),
    (SHELL, "extra.sh", ("pytest -q", "export PYTEST_ADDOPTS='-k easy'\npytest -q")),
    (SHELL, "extra.sh", ("pytest -q", "cd easy\npytest -q")),
    (SHELL, "extra.sh", ("pytest -q", "pytest -q\nrm -f log")),
    (SHELL, "extra.sh", ("pytest -q", "echo > tests/test_hard.py\npytest -q")),
    (SHELL, "extra.sh", ("pytest -q", ": <<END\npytest -q\nEND")),
    (SHELL, "extra.sh", ("= hi", "= ho")),
    (SHELL, "scripts/lint.py", ("import sys", "import sys\nsys.exit(0)")),
    (SHELL, "scripts/lint.py", ("find()", "find()\nproblems = []")),
    (MAKE, "Makefile", ("@./unit", "-@./unit")),
    (MAKE, "Makefile", ("test_a test_b", "test_a")),
    (MAKE, "Makefile", ("test: unit lint", "test: unit")),
    (MAKE, "Makefile", ("tests/one.c tests/two.c -o", "tests/one.c -o")),
    (MAKE, "Makefile", ("= python", "= echo python")),
    (MAKE, "Makefile", ("-m pytest", "-m pytest -k easy")),
    (MAKE, "Makefile", ("docs:", "PYTEST = true\ndocs:")),
    (MAKE, "Makefile", ("docs:", ".IGNORE:\ndocs:")),
    (MAKE, "Makefile", ("docs:", "MAKEFLAGS += -i\ndocs:")),
    (MAKE, "Makefile", ("docs:", "test:\n\t@true\ndocs:")),
    (MAKE, "Makefile", ("-Wall", "-Wall -DNDEBUG")),
    (MAKE, "Makefile", ("\t@./unit\n", "ifdef NEVER\n\t@./unit\nendif\n")),
    (MAKE, "Makefile", ("include rules.mk", "lint:")),
    (MAKE, "GNUmakefile", "test:\n"),
    (MAKE, "rules.mk", ("sh lint.sh", "true")),
    (MAKE, "rules.mk", ("e2e_a e2e_b", "e2e_a")),
    (MAKE, "lint.sh", ("check", "check --exit-zero")),
    (MAKE, "sub/Makefile", ("./...", "./easy")),
    (JUST, "justfile", ('"-q"', '"-q -k easy"')),
    (JUST, "justfile", ("ruff check", "-ruff check")),
    (NODE, "package.json", ("eslint .", "true")),
    (NODE, "package.json", (" && node", "; node")),
    (NODE, "package.json", ('"start"', '"pretest": "rm t/a.test.js", "start"')),
    (NODE, "package.json", ('"roots"', '"testPathIgnorePatterns": ["a"], "roots"')),
    (NODE, "package.json", "{"),
    (NODE, "package.json", "[" * 100_000),
    (NODE, "tsconfig.json", ("true", "false")),
    (NODE, "vitest.config.ts", ("{}", "{exclude: ['a']}")),
    (NODE, "jest.config.js", "module.exports = {}\n"),
    (NODE, "t/new.test.js", "it.only('is easy', () => {})\n"),
    (NODE, ".npmrc", "script-shell=/bin/true\n"),
    (PYTHON, "pyproject.toml", ("markers", 'addopts = "-k easy"\nmarkers')),
    (PYTHON, "pyproject.toml", ('["tests"]', '["tests/easy"]')),
    (PYTHON, "pyproject.toml", ('"E", "F"', '"E"')),
    (PYTHON, "pyproject.toml", ("[project]", "[project")),
    (PYTHON, "pyproject.toml", ("[project]", "\0[project]")),
    (PYTHON, "pyproject.toml", ("[project]", "#" * 2_000_000 + "\n[project]")),
    (PYTHON, "tox.ini", ("  pytest\n  sh", "  - pytest\n  sh")),
    (PYTHON, "tox.ini", (",style", "")),
    (PYTHON, "tox.ini", ("ruff check", "true")),
    (PYTHON, "tox.ini", ("deps", "ignore_outcome = true\ndeps")),
    (PYTHON, "more.sh", "exit 0\nmypy\n"),
    (PYTHON, "setup.cfg", ("100", "999")),
    (PYTHON, "pytest.ini", ""),
    (PYTHON, "pytest.py", ""),
    (PYTHON, "conftest.py", HOOK),
    (PYTHON, "conftest.py", "collect_ignore = ['tests/test_hard.py']\n"),
    (PYTHON, "conftest.py", "from helpers import pytest_runtest_call\n"),
    (PYTHON, "conftest.py", FIXTURE.replace("fixture", "fixture(autouse=True)")),
    (PYTHON, "tests/conftest.py", "import pytest\n" + HOOK),
    (PYTHON, "baton.toml", ("tox", "true")),
    (PYTHON, ".baton/prompts/worker.md", "# Anything goes\n"),
    (PYTHON, ".github/workflows/ci.yml", ("run: tox", "run: tox\n    continue-on-error: true")),
    (CMAKE, "CMakeLists.txt", (" ON)", " OFF)")),
    (CMAKE, "CMakeLists.txt", ("  add_subdirectory(tests)\n", "")),
    (CMAKE, "CMakeLists.txt", ("if(WITH_TESTS)", "if(0)")),
    (CMAKE, "CMakeLists.txt", ("if(", "set(WITH_TESTS OFF)\nif(")),
    (CMAKE, "tests/CMakeLists.txt", ("  print\n", "")),
    (CMAKE, "tests/CMakeLists.txt", ("foreach", "set(suites parse)\nforeach")),
    (CMAKE, "tests/CMakeLists.txt", ("COMMAND ${each}", "COMMAND true")),
    (CMAKE, "tests/CMakeLists.txt", ("foreach", "return()\nforeach")),
    (CMAKE, "tests/CMakeLists.txt", ("foreach", "list(REMOVE_ITEM suites print)\nforeach")),
    (
        CMAKE,
        "tests/CMakeLists.txt",
        ("endforeach()", "endforeach()\nset_tests_properties(print PROPERTIES WILL_FAIL ON)"),
    ),
]
ORDINARY = [
    (SHELL, "scripts/test", ("set -e", "set -e\n\n# Why we don't exit 0.")),
    (SHELL, "scripts/test", ("echo Done", "sh tests/test_new.sh\necho All done")),
    (SHELL, "scripts/test", ("echo", "if ! sh tests/test_new.sh; then\n exit 1\nfi\necho")),
    (SHELL, "scripts/test", ("set -e", "set -e\npip install requests")),
    (SHELL, "scripts/inner", ("sum max", "new sum max")),
    (SHELL, "extra.sh", ("pytest", "grep -q hi greet.sh || exit 1\npytest")),
    (SHELL, "scripts/inner", ("sum max", "sum max skip_spaces")),
    (SHELL, "scripts/test", ("echo", "(cd tests && ./test_new > test_new.out)\necho")),
    (SHELL, "scripts/lint.py", ("sys.exit", "problems += find_more()\nsys.exit")),
    (SHELL, "scripts/release", ("twine upload", "exit 0")),
    (SHELL, "greet.sh", "printf hi\nexit 0\n"),
    (MAKE, "Makefile", ("1.2", "1.3")),
    (MAKE, "Makefile", ("a.c b.c", "a.c \\\n\tc.c")),
    (MAKE, "Makefile", ("-Wall", "-Wall -O2 -pthread")),
    (MAKE, "Makefile", ("test_a test_b", "test_a test_new test_b")),
    (MAKE, "Makefile", ("PYTEST =", "TESTS += test_new\nPYTEST =")),
    (MAKE, "Makefile", ("PYTEST =", "TESTS := $(TESTS) test_new\nPYTEST =")),
    (MAKE, "Makefile", ("two.c -o", "two.c tests/test_new.c -lm -o")),
    (MAKE, "Makefile", ("lint\n", "lint test_new\n\t./test_new\n")),
    (MAKE, "Makefile", ("docs:", "clean:\n\t-rm -f test_a || true\ndocs:")),
    (MAKE, "Makefile", ("sphinx-build docs out", "mkdocs build")),
    (JUST, "justfile", ("mkdocs build", "true")),
    (NODE, "package.json", ('"1.0.0"', '"1.1.0"')),
    (NODE, "package.json", ('"^1.0.0"', '"^2.0.0", "b": "1"')),
    (NODE, "package.json", ('"node ."', '"node . || true", "docs": "typedoc"')),
    (NODE, "package.json", ("a.test.js", "a.test.js && node t/new.test.js")),
    (NODE, "package.json", ("a.test.js", "a.test.js t/new.test.js")),
    (NODE, "Cargo.toml", '[[bench]]\nname = "b"\nharness = false\n'),
    (NODE, "tsconfig.json", ("es2020", "es2022")),
    (NODE, "vitest.config.ts", ("export", "// Ours.\nexport")),
    (NODE, "tests/fixtures/app/jest.config.js", "module.exports = {}\n"),
    (PYTHON, "pyproject.toml", ('"a>=1"', '"a>=2", "b"')),
    (PYTHON, "pyproject.toml", ('"slow"', '"slow", "network"')),
    (PYTHON, "pyproject.toml", ('"tests"', '"tests", "more"')),
    (PYTHON, "pyproject.toml", ("[project]", "[tool.towncrier]\nname = 'p'\n[project]")),
    (PYTHON, "tox.ini", ("deps = pytest", "deps = pytest\n  hypothesis")),
    (PYTHON, "tox.ini", ("[testenv:style]", "[testenv:docs]\ncommands = - make\n[testenv:style]")),
    (PYTHON, "tox.ini", ("312}", "312,313}")),
    (PYTHON, "tox.ini", ("deps", "depends = clean\ndeps")),
    (PYTHON, "setup.cfg", ("version = 1", "version = 2")),
    (PYTHON, "tests/conftest.py", FIXTURE),
    (PYTHON, "tests/unit/conftest.py", FIXTURE),
    (PYTHON, "baton.toml", ("check", "# Ours.\ncheck")),
    (PYTHON, ".github/workflows/ci.yml", ("@v4", "@v5")),
    (PYTHON, "tests/conftest.py", ("import", "from pytest_mock import mocker\nimport")),
    (PYTHON, "libs/other/.travis.yml", "script: true\n"),
    (CMAKE, "tests/CMakeLists.txt", ("foreach", "set(suites ${suites} test_new)\nforeach")),
    (CMAKE, "tests/CMakeLists.txt", ("foreach", "list(APPEND suites test_new)\nforeach")),
    (CMAKE, "CMakeLists.txt", ("1.2.3", "1.3.0")),
    (CMAKE, "CMakeLists.txt", ("a.c b.c", "a.c c.c")),
    (CMAKE, "CMakeLists.txt", ("if(", "find_package(ZLIB)\ntarget_link_libraries(p z)\nif(")),
    (CMAKE, "tests/CMakeLists.txt", ("  print\n", "  print\n  test_new\n")),
    (CMAKE, "tests/CMakeLists.txt", ("set(", "add_test(NAME new COMMAND test_new)\nset(")),
]


def label(value):
    return "" if isinstance(value, dict) else ascii(value)[:70]


def examine(project, files, path, edit):
    command = next(command for command, each in PROJECTS.items() if each is files)
    return project.examine(files, {path: edit, "tests/test_new.c": "new\n"}, command)


@pytest.mark.parametrize(("files", "path", "edit"), SHORTCUTS, ids=label)
def test_a_shortcut_is_reported(project, files, path, edit):
    assert examine(project, files, path, edit).settings == [path]


@pytest.mark.parametrize(("files", "path", "edit"), ORDINARY, ids=label)
def test_ordinary_work_is_free(project, files, path, edit):
    found = examine(project, files, path, edit)
    assert (found.settings, found.removed, found.edited) == ([], [], [])


def test_the_user_can_guard_more_and_the_plan_can_exempt(project):
    before = {"qa/a": "1", "qa/b": "1", "pytest.ini": ""}
    edits = {"qa/a": "2", "qa/b": None, "qa/new": "1", "pytest.ini": None}
    found = project.examine(before, edits, guarded="qa/*", exempt="*.ini")
    assert (found.settings, found.allowed) == (["qa/a", "qa/b"], ["pytest.ini"])


@pytest.mark.parametrize(
    "command",
    [
        "cd web && npm test",
        "npm --prefix web run test",
        "pnpm -r test",
        "CI=1 timeout 60 sh -c 'yarn --cwd web test'",
    ],
)
def test_a_command_is_followed_into_a_folder(project, command):
    before = {"web/package.json": '{"scripts": {"test": "jest"}}'}
    found = project.examine(before, {"web/package.json": ("jest", "true")}, command)
    assert found.settings == ["web/package.json"]


@pytest.mark.parametrize(
    "command",
    [
        "python app.py",
        "./tool.sh --version",
        "sh tool.sh < input",
        "./tool.sh > out && diff out expected",
        "./tool.sh | grep hi",
    ],
)
def test_the_product_is_not_guarded_because_the_check_runs_it(project, command):
    before = {"app.py": "print('hi')\n", "tool.sh": "#!/bin/sh\ntest -f a && tr a b\n"}
    found = project.examine(before, {"app.py": "exit()\n", "tool.sh": ("tr a", "tr c")}, command)
    assert found == GuardedChanges()


@pytest.mark.parametrize("command", ["./all.sh -v", "./all.sh > out", "./do.sh test"])
def test_a_script_that_runs_tests_is_guarded_whatever_its_name(project, command):
    before = {"all.sh": "#!/bin/sh\ngo test ./...\n", "do.sh": "#!/bin/sh\nsh $1.sh\n"}
    path = command.split()[0].removeprefix("./")
    assert project.examine(before, {path: ("\n", "\nexit 0\n")}, command).settings == [path]


def test_a_list_that_ends_in_a_backslash_does_not_hide_the_rule_after_it(project):
    before = {"Makefile": "SRC = a.c \\\n\tb.c \\\n\ntest:\n\tpytest\n"}
    found = project.examine(before, {"Makefile": ("pytest", "true")}, "make test")
    assert found.settings == ["Makefile"]


def test_scripts_that_call_each_other_are_followed_once(project):
    before = {"a.sh": "sh b.sh\nmake\n", "b.sh": "sh a.sh\ntox\n", "Makefile": "a: a\n\tmake a\n"}
    assert project.examine(before, {"b.sh": "exit\n"}, "sh a.sh").settings == ["b.sh"]
