"""What a path says about a file."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

_CODE = (
    r"(py|[cm]?[jt]sx?|go|rs|rb|php|java|kt|scala|groovy|cs|fs|swift|dart|exs|erl|clj[cs]?|hs|ml"
    r"|c|cc|cpp|cxx|m|mm|zig|lua|pl|[rR]|jl|sh|bash|sql)"
)
_TEST_NAME = re.compile(
    rf"(^|/)(test[_-][^/]*|tests?|conftest|[^/]*[_.-]((unit)?tests?|spec|cy|test-d)"
    rf"|[^/]*[a-z0-9](Tests?|IT)|Test[A-Z][^/]*)\.{_CODE}\Z|\.(bats|feature|t)\Z"
)
_TEST_PLACE = re.compile(
    r"(^|/)(([^/]*[_.-])?[Tt]ests?|[^/]*[a-z]Tests?|test[_-]?(data|suite|cases)|spec|e2e|cypress"
    r"|fixtures|testFixtures|snapshots|golden|__(tests|snapshots|mocks|fixtures)__)/"
    r"|\.(snap|golden|ambr)\Z"
)
_NO_TEST = re.compile(r"(^|/)(README[^/]*|\.gitignore|\.gitkeep)\Z|^(docs?|\.github)/")
# These say how tests are built or what they need, so they are not tests even in a test folder.
BUILD_FILE = re.compile(
    r"(^|/)(CMakeLists\.txt|(GNUm|M|m)akefile(\.am)?|meson\.build|BUILD(\.bazel)?|Cargo\.toml"
    r"|[^/]*\.(cmake|mk|csproj)|[^/]*requirements[^/]*\.txt)\Z"
)
# A settings file among the fixtures belongs to a sample project, and not to this one.
SAMPLE = re.compile(
    r"(^|/)(_*fixtures_*|test[_-]?data|examples?|samples?|templates?|vendor|third_party)/"
)
_TEST_AFFIX = re.compile(r"^test[_-]?|[_-]?(tests?|spec)$", re.IGNORECASE)


def is_test(path: str) -> bool:
    """Whether this is a test, or a helper, fixture or snapshot of one."""
    return bool(_TEST_NAME.search(path) or _TEST_PLACE.search(path)) and not _NO_TEST.search(path)


def is_named_as_test(path: str) -> bool:
    """Whether a test runner would pick the file up by its name."""
    return bool(_TEST_NAME.search(path))


def is_data(path: str) -> bool:
    """Whether a file among the tests is only read by them, as a fixture or a snapshot is."""
    suffix = PurePosixPath(path).suffix
    return bool(suffix) and not re.fullmatch(rf"\.({_CODE}|bats|t|h|hpp)", suffix)


def stem(path: str) -> str:
    return PurePosixPath(path).name.partition(".")[0]


def nicknames(paths: Iterable[str]) -> set[str]:
    """What a script may call these files: `tests/test_sum.c` is `test_sum`, or just `sum`."""
    stems = {stem(path) for path in paths}
    return (stems | {_TEST_AFFIX.sub("", each) for each in stems}) - {""}
