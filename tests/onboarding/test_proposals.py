"""What `baton init` makes of projects of each kind."""

import json
import subprocess

import pytest

from baton.onboarding.proposal import propose


def workflow(*scripts, on="[push]"):
    steps = "".join(f"      - run: {json.dumps(script)}\n" for script in scripts)
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  test:\n    steps:\n{steps}"}


def package(*dependencies, **scripts):
    manifest = {"scripts": scripts, "devDependencies": dict.fromkeys(dependencies, "*")}
    return {"package.json": json.dumps(manifest)}


@pytest.fixture
def proposed(scratch, monkeypatch):
    """The proposal for these files, with these programs installed."""

    def proposed(files, *programs):
        scratch.write(files)
        for name in programs:
            (scratch.root / "bin" / name).touch(0o755)
        for name, value in scratch.env.items():
            monkeypatch.setenv(name, value)
        found = propose(scratch.repo)
        for script in filter(None, [found.setup, found.check]):
            subprocess.run(["sh", "-n", "-c", script], check=True)
        return found

    return proposed


def left_out(proposal):
    return [each.command for each in proposal.left_out]


PIP = "python3 -m venv .venv && .venv/bin/pip install -q"
PYTEST = ". .venv/bin/activate && python -m pytest -q"
NPM = "npm install --no-save --no-audit --no-fund"
JUNIT = "node_modules/.cache/junit"
VITEST = f"--reporter=default --reporter=junit --outputFile.junit={JUNIT}/1.xml"
PYTHON_TEST = {"tests/test_it.py": ""}
JAVA_TEST = {"src/test/java/ItTest.java": ""}
NEXTEST = {".config/nextest.toml": '[profile.ci.junit]\npath = "junit.xml"'}
# By name: files, installed programs, and the set-up, check and report to propose.
KINDS = {
    "nothing": ({}, [], None, None, None),
    "uv": (
        {"uv.lock": "", "pyproject.toml": '[dependency-groups]\nqa = ["pytest"]', **PYTHON_TEST},
        [],
        "uv sync --locked --group qa",
        "uv run --no-sync python -m pytest -q",
        None,
    ),
    "uv, with a lock file that git ignores": (
        {"uv.lock": "", ".gitignore": "uv.lock", "pyproject.toml": "[project]\nname = 'a'"},
        [],
        f"{PIP} -e . pytest",
        PYTEST,
        None,
    ),
    "poetry": (
        {"poetry.lock": "", "pyproject.toml": "[tool.poetry.group.test.dependencies]\npytest = 1"},
        [],
        "poetry install --with test",
        "poetry run python -m pytest -q",
        None,
    ),
    "pip, with CI's packages and choice of tests": (
        {
            "setup.py": "",
            "ci.txt": "",
            **PYTHON_TEST,
            **workflow("pip install '.[yaml]' -r ci.txt", "pytest -v tests -m 'not slow'"),
        },
        [],
        f"{PIP} -e '.[yaml]' -r ci.txt pytest",
        f"{PYTEST} tests -m 'not slow'",
        None,
    ),
    "tox": (
        {"tox.ini": "[testenv]\ndeps =\n  freezegun>=1\n  py38: old\ncommands = pytest"},
        [],
        f"{PIP} 'freezegun>=1' pytest",
        PYTEST,
        None,
    ),
    "a Makefile's choice of tests, with no CI": (
        {"setup.py": "", "Makefile": "test:\n\tpytest tests"} | PYTHON_TEST | package(test="ava"),
        [],
        f"{PIP} -e . pytest",
        f"{PYTEST} tests",
        None,
    ),
    "django": (
        {"manage.py": "", "requirements.txt": "django", "shop/tests.py": ""},
        [],
        f"{PIP} -r requirements.txt pytest",
        ". .venv/bin/activate && python manage.py test",
        None,
    ),
    "vitest": (
        package("vitest", test="tsc && vitest"),
        [],
        NPM,
        f"npm test -- {VITEST}",
        f"{JUNIT}/*.xml",
    ),
    "vitest, which is not the last step": (
        package("vitest", test="pnpm unit && pnpm lint", unit="vitest", lint="eslint .")
        | {"pnpm-lock.yaml": ""},
        [],
        "pnpm install --frozen-lockfile",
        f"pnpm run unit {VITEST} && pnpm run lint",
        f"{JUNIT}/*.xml",
    ),
    "jest without its reporter": (package("jest", test="jest"), [], NPM, "npm test", None),
    "jest with it": (
        package("jest", "jest-junit", test="jest") | {"yarn.lock": ""},
        [],
        "yarn install --frozen-lockfile",
        f"JEST_JUNIT_OUTPUT_FILE={JUNIT}/1.xml JEST_JUNIT_CLASSNAME='{{filepath}}' "
        "yarn test --reporters=default --reporters=jest-junit",
        f"{JUNIT}/*.xml",
    ),
    "a script that formats, fixes, updates and watches": (
        package("jest", pretest="prettier --write .", test="eslint --fix . && jest -u --watch"),
        [],
        NPM,
        "npx --no -- eslint . && npx --no -- jest",
        None,
    ),
    "npm's placeholder": (package(test='echo "no test" && exit 1'), [], NPM, None, None),
    "go": ({"go.mod": "", "a_test.go": ""}, [], "go mod download", "go test -count=1 ./...", None),
    "go with gotestsum": (
        {"go.mod": "", "a_test.go": ""},
        ["gotestsum"],
        "go mod download",
        "mkdir -p test-results && echo '*' > test-results/.gitignore && "
        "gotestsum --junitfile test-results/go.xml -- -count=1 ./...",
        "test-results/go.xml",
    ),
    "cargo": (
        {"Cargo.toml": "[workspace]", "Cargo.lock": "", **NEXTEST},
        [],
        "cargo fetch --locked",
        "cargo test --no-fail-fast --locked --workspace",
        None,
    ),
    "cargo with nextest": (
        {"Cargo.toml": "", "src/lib.rs": "", **NEXTEST},
        ["cargo-nextest"],
        "cargo fetch",
        "cargo nextest run --profile ci --no-fail-fast && cargo test --doc",
        "target/nextest/ci/junit.xml",
    ),
    "gradle": (
        {"gradlew": "", **JAVA_TEST},
        [],
        None,
        "./gradlew test --continue --no-daemon",
        "**/build/test-results/*/TEST-*.xml",
    ),
    "maven, because CI uses it": (
        {"gradlew": "", "pom.xml": "", **JAVA_TEST, **workflow("mvn -B verify")},
        [],
        None,
        "mvn -B --fail-at-end verify",
        "**/target/*-reports/TEST-*.xml",
    ),
    "maven with no tests": ({"pom.xml": ""}, [], None, "mvn -B --fail-at-end test", None),
    "make, because CI uses it and not cmake": (
        {"CMakeLists.txt": "enable_testing()", "Makefile": "test:\n\t./t", **workflow("make test")},
        [],
        None,
        "make test",
        None,
    ),
    "make, but not a task that formats": (
        {"Makefile": "test: fmt check\nfmt:\n\tclang-format -i a.c\ncheck:\n\t./t"},
        [],
        None,
        "make check",
        None,
    ),
    "a script of CI's": (
        {"ci/test.sh": "prove t", ".gitlab-ci.yml": "unit:\n  script:\n    - sh ci/test.sh"},
        [],
        None,
        "sh ci/test.sh",
        None,
    ),
    "only what CI tests": (
        {"setup.py": "", **PYTHON_TEST, **package(test="mocha"), **workflow("npm test")},
        [],
        NPM,
        "npm test",
        None,
    ),
    "two projects in folders": (
        {
            "api/requirements.txt": "",
            "api/test_it.py": "",
            "web/package.json": package("vitest", test="vitest")["package.json"],
        },
        [],
        f"(cd api && {PIP} -r requirements.txt pytest) && (cd web && {NPM})",
        "(cd api && mkdir -p test-results && echo '*' > test-results/.gitignore && "
        f"{PYTEST} --junitxml=test-results/pytest.xml) && "
        f"(cd web && npm test -- {VITEST})",
        f"{{api/test-results/pytest.xml,web/{JUNIT}/*.xml}}",
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_of_project(proposed, kind):
    files, programs, *expected = KINDS[kind]
    found = proposed(files, *programs)
    assert [found.setup, found.check, found.test_report] == expected


def test_it_says_what_ci_runs_that_it_leaves_out(proposed):
    found = proposed(
        {
            "setup.py": "",
            **PYTHON_TEST,
            "Makefile": "T = ruff\nT += check\nci: lint\n\t@pytest -v\ndocs:\n\tsphinx\n"
            "lint:\nifdef CI\n\t$(T)\nendif",
            ".github/workflows/release.yml": "on: {push: {tags: [v*]}}\njobs: {a: {run: twine}}",
            "Jenkinsfile": "stage('Slow') { sh 'pytest --run-slow' }",
            **workflow(
                "sudo apt-get install x; pip install . # then; test\nif [ -f x ]; then\n"
                "  mypy \\\n    src\nfi\ncat <<END\nhello\nEND",
                "make ci",
                "make docs",
            ),
        }
    )
    assert left_out(found) == ["mypy src", "ruff check", "make docs", "pytest --run-slow"]
    assert found.left_out[-1].file == "Jenkinsfile"


def test_a_matrix_of_scripts_and_an_action_are_understood(proposed):
    job = """
on: pull_request
jobs:
  all:
    strategy: {matrix: {task: [unit, lint]}}
    steps:
      - uses: actions/checkout@v4
      - uses: pre-commit/action@v3
      - run: npm run ${{ matrix.task }}
  other: {runs-on: windows-latest, steps: [{run: nmake}]}
"""
    scripts = package(test="npm run unit", unit="mocha", lint="eslint .")
    found = proposed({**scripts, ".github/workflows/ci.yml": job})
    assert left_out(found) == ["pre-commit/action", "npm run lint"]


@pytest.mark.parametrize(
    "text", ["", "[", "\0", "[1]", "a: &a [*a]", '{"scripts": 1}', "[" * 1100, "project = 1"]
)
def test_malformed_files_are_passed_over(proposed, text):
    names = ["package.json", "pyproject.toml", "tox.ini", "Taskfile.yml", ".travis.yml", "Makefile"]
    files = dict.fromkeys([*names, ".github/workflows/other.yml"], text)
    found = proposed(files | {"go.mod": ""} | {"a_test.go": ""} | workflow("tox; go test; task"))
    assert found.check == "go test -count=1 ./..."


def test_scripts_that_call_each_other_do_not_loop(proposed):
    scripts = package("vitest", test="npm run a && vitest -u", a="npm test && npm run a")
    assert proposed(scripts).check.endswith(f"vitest {VITEST}")
