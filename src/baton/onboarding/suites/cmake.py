"""CMake and ctest."""

import re
import shutil
import subprocess

from baton.onboarding.suites.suite import Clues, Suite, output_folder

_ON = ("ON", "1", "TRUE", "YES")
# Options that need more tools, or that build something other than the product and its tests.
_SPECIAL = re.compile(r"SANITI|[AMT]SAN|UBSAN|VALGRIND|COVERAGE|FUZZ|BENCH|DOC|TIDY|CUDA|SYSTEM")
_FIRST_WITH_JUNIT = (3, 21)


def cmake(clues: Clues) -> Suite | None:
    files = clues.files
    if "CMakeLists.txt" not in files:
        return None
    lists = "\n".join(map(files.text, files.matching(r"(.*/)?CMakeLists\.txt")))
    has_tests = bool(re.search(r"(?i)\benable_testing *\(|\binclude *\( *CTest", lists))
    chosen, others = _options(clues, lists)
    build, make_folder = output_folder(files, "build")
    configure = " ".join([f"cmake -S . -B {build}", *(f"-D{name}=ON" for name in chosen)])
    suite = Suite(
        [],
        [*make_folder, configure, f"cmake --build {build} --parallel 4"],
        # After `cmake`, a `make test` that is no task of the project's own Makefile runs ctest.
        runner=r"(cmake|ctest)\b|(make|ninja)( -\S+)*( test| all)?( \S+=\S*| -\S+)*$",
        has_tests=has_tests,
        implied=".*",
    )
    if others:
        suite.notes.append(f"CI also builds with {', '.join(others)}, which the proposal does not.")
    if has_tests and _ctest_version() >= _FIRST_WITH_JUNIT:
        suite.check.append(f"ctest --test-dir {build} --output-on-failure --output-junit junit.xml")
        suite.reports = [f"{build}/junit.xml"]
    elif has_tests:
        suite.check.append(f"(cd {build} && ctest --output-on-failure)")
        suite.notes.append("For a result for each test, install CMake 3.21 or newer.")
    return suite


def _options(clues: Clues, lists: str) -> tuple[list[str], list[str]]:
    """The options to turn on, for the tests or because CI always does, and those it only may."""
    declared = dict(re.findall(r'(?i)\boption *\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)', lists))
    own = clues.files.text("CMakeLists.txt")
    in_ci = re.findall(
        r"""-D ?(\w+)(?::\w+)?=["']?([^\s"']*)""", " ".join(c.text for c in clues.ci)
    )
    chosen, others = [], []
    for name, default in declared.items():
        is_on = {value.upper() in _ON for option, value in in_ci if option == name}
        # A library that is kept in a folder of the project has tests that are not the project's.
        builds_tests = re.search(r"(^|_)TEST(S|ING)?$", name.upper()) and name in own
        if default.upper() in _ON:
            continue
        if (builds_tests or is_on == {True}) and not _SPECIAL.search(name.upper()):
            chosen.append(name)
        elif True in is_on:
            others.append(name)
    return chosen, others


def _ctest_version() -> tuple[int, ...]:
    if not shutil.which("ctest"):
        return ()
    said = subprocess.run(["ctest", "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", said)[:2]))
