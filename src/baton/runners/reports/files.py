"""The JUnit files that a check writes, and making sure that they are its own."""

from collections.abc import Mapping
from pathlib import Path

from baton.formats.junit import JUnitReader, UnusableReportError
from baton.git.command import printable
from baton.model.jobs import TestReport


def read_reports(files: Mapping[Path, str], checkout: Path) -> TestReport:
    """Each file comes with what a message calls it. One that is unusable spoils them all."""
    reader = JUnitReader(checkout)
    for file, name in files.items():
        try:
            if not _is_plain(file):
                raise UnusableReportError("is a link or a special file, which Baton does not read")
            reader.read(file)
        except UnusableReportError as error:
            return TestReport(problem=f"{name} {error}.")
        except PermissionError:
            return TestReport(problem=f"{name} may not be read.")
    return reader.report


def _is_plain(file: Path) -> bool:
    """A link could lead to an old report or out of the checkout, and a pipe might never end."""
    return file.is_file() and file.resolve() == file


class NamedReports:
    """The files that `test_report` matches."""

    def __init__(self, checkout: Path, pattern: str) -> None:
        self._checkout, self._pattern = checkout.resolve(), pattern
        self._stale: list[str] = []
        # Every path that has matched, before the check or after it.
        self.paths: set[str] = set()

    def clear(self) -> None:
        """Remove whatever could be read as a result. A loose pattern's other matches are spared."""
        for path in self._matches():
            if not self._read([path]).problem:
                (self._checkout / path).unlink()
                self._stale.append(path)

    def collect(self) -> TestReport:
        if paths := self._matches():
            return self._read(paths)
        problem = f"The test report is missing: the check wrote no {self._pattern}."
        if self._stale:
            problem += f" {printable(self._stale[0])} was there before it ran, so it is stale."
        return TestReport(problem=problem)

    def _read(self, paths: list[str]) -> TestReport:
        named = {self._checkout / path: f"The test report {printable(path)}" for path in paths}
        return read_reports(named, self._checkout)

    def _matches(self) -> list[str]:
        from wcmatch import glob

        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.NODIR
        found = [
            Path(path) for path in glob.glob(self._pattern, flags=flags, root_dir=self._checkout)
        ]
        inside = sorted(str(path) for path in found if not path.is_absolute())
        self.paths.update(inside)
        return inside
