"""JUnit XML, as the many test runners write it. It is streamed, so a large file costs no memory."""

import re
from hashlib import sha1
from pathlib import Path
from xml.parsers import expat

from baton.model.jobs import TestOutcome, TestReport
from baton.secrets import mask

MAX_BYTES = 50 << 20
_MAX_TESTS, _MAX_DEPTH, _MAX_ID = 500_000, 50, 300
_MAX_MESSAGES, _MAX_MESSAGE = 20, 600
_CHUNK = 1 << 20

_SUITES = ("testsuites", "testsuite")
_BEST_FIRST = (None, "passed", "skipped", "failed")
_BY_ELEMENT: dict[str, TestOutcome] = {"failure": "failed", "error": "failed", "skipped": "skipped"}
# ctest and GoogleTest may give the outcome in an attribute alone.
_BY_STATUS: dict[str, TestOutcome] = {"fail": "failed", "disabled": "skipped", "notrun": "skipped"}
_ENDS_EARLY = {
    expat.errors.codes[expat.errors.XML_ERROR_NO_ELEMENTS],
    expat.errors.codes[expat.errors.XML_ERROR_PARTIAL_CHAR],
    expat.errors.codes[expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION],
    expat.errors.codes[expat.errors.XML_ERROR_UNCLOSED_TOKEN],
}


class UnusableReportError(Exception):
    """The message goes on from the report's name, as in "is not JUnit XML"."""


class JUnitReader:
    """Gathers the files of one check into `report`. Paths in it become relative to `checkout`."""

    def __init__(self, checkout: Path) -> None:
        self.report = TestReport()
        self._roots = sorted({str(checkout), str(checkout.resolve())}, key=len, reverse=True)
        self._bytes = 0
        # The elements that are open, each with the id of the test or suite that it is part of.
        self._open: list[tuple[str, str]] = []
        # The failed test whose message is being read.
        self._explaining: str | None = None

    def read(self, file: Path) -> None:
        self._bytes += file.stat().st_size
        if self._bytes > MAX_BYTES:
            raise UnusableReportError(f"is too large: the limit is {MAX_BYTES >> 20} MB in all")
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._explain
        parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration
        try:
            with file.open("rb") as stream:
                while chunk := stream.read(_CHUNK):
                    parser.Parse(chunk)
            parser.Parse(b"", True)
        except expat.ExpatError as error:
            fault = "is truncated" if error.code in _ENDS_EARLY else "is not JUnit XML"
            raise UnusableReportError(f"{fault} ({error})") from None
        except (LookupError, ValueError) as error:
            # Python raises these for an encoding that it cannot give to the parser.
            raise UnusableReportError(f"is not JUnit XML ({error})") from None

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open and tag not in _SUITES:
            raise UnusableReportError(f"is not JUnit XML (it begins with <{tag[:40]}>)")
        if len(self._open) == _MAX_DEPTH:
            raise UnusableReportError("is not JUnit XML (it is nested too deeply)")
        parent, test = self._open[-1] if self._open else ("", "")
        name = attributes.get("name", "")
        if tag == "testsuite":
            test = self._id(test, name)
        elif tag == "testcase":
            # A suite's name may hold the host or compiler, so it is used only for want of a class.
            # Node gives every test the class "test".
            group = attributes.get("classname", "")
            test = self._id(test if group in ("", "test") else group, name)
            self._record(test, _BY_STATUS.get(attributes.get("status", ""), "passed"))
        elif tag in _BY_ELEMENT and (parent == "testcase" or parent in _SUITES):
            self._record(test, _BY_ELEMENT[tag])
            messages = self.report.messages
            if tag != "skipped" and test not in messages and len(messages) < _MAX_MESSAGES:
                self._explaining, messages[test] = test, ""
                self._explain(f"{attributes.get('message', '')}\n")
        elif tag == "system-out" and test in self.report.messages:
            # ctest says only "Failed", and puts the reason here.
            self._explaining = test
            self._explain("\n")
        self._open.append((tag, test))

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._explaining is not None:
            summary, _, detail = self.report.messages[self._explaining].partition("\n")
            text = detail if summary in detail else f"{summary}\n{detail}"
            self.report.messages[self._explaining] = text.strip()
            self._explaining = None

    def _explain(self, text: str) -> None:
        messages, test = self.report.messages, self._explaining
        if test is not None and len(messages[test]) < _MAX_MESSAGE:
            # A secret that has been cut short would not be recognised later.
            messages[test] = mask(messages[test] + self._relative(text))[:_MAX_MESSAGE]

    def _record(self, test: str, outcome: TestOutcome) -> None:
        outcomes = self.report.outcomes
        if _BEST_FIRST.index(outcome) > _BEST_FIRST.index(outcomes.get(test)):
            outcomes[test] = outcome
        if len(outcomes) > _MAX_TESTS:
            raise UnusableReportError(f"is too large: the limit is {_MAX_TESTS:,} tests")

    def _id(self, group: str, name: str) -> str:
        # Two cases of one test may differ only in how many spaces they have.
        parts = dict.fromkeys(re.sub(r"\s", " ", self._relative(p)).strip() for p in (group, name))
        whole = "::".join(filter(None, parts))
        if len(whole) <= _MAX_ID:
            return whole
        return f"{mask(whole)[: _MAX_ID - 9]}…{sha1(whole.encode()).hexdigest()[:8]}"

    def _relative(self, text: str) -> str:
        for root in self._roots:
            text = text.replace(f"{root}/", "").replace(root, ".")
        return text


def _refuse_declaration(*_: object) -> None:
    """Declarations can make a small file expand without limit, or name other files."""
    raise UnusableReportError("is not JUnit XML (it declares entities or attributes)")
