"""The few calls that Baton makes to GitHub's REST API, one at a time."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

import httpx

from baton.runners.excerpt import excerpt
from baton.team.forges import token
from baton.team.forges.target import Target

_PAGE = 100
_FAILURES_SHOWN = 5
# A cancelled or skipped run says nothing against the code.
_FAILED = ("failure", "timed_out", "startup_failure")
_NEVER_STARTED = (
    "The workflow {path} failed before it started any job. That usually means that the file is "
    "invalid. GitHub gives the reason only at {html_url}"
)


class GitHubError(Exception):
    """`retry_in` is the least wait in seconds, or None if trying again cannot help."""

    def __init__(self, message: str, retry_in: float | None = None) -> None:
        super().__init__(message)
        self.retry_in = retry_in


class CiCheck(NamedTuple):
    """One check run, workflow run or commit status."""

    name: str
    result: Literal["pending", "passed", "failed"]
    details: str
    # The GitHub Actions job, which has a log.
    job: int | None = None


class GitHub:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._written_at = 0.0
        self._http = httpx.Client(
            base_url=f"{target.api}/repos/{target.repository}",
            headers={
                "Authorization": f"Bearer {token()}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": "baton",
            },
            timeout=15,
            # Logs and renamed repositories redirect. httpx sends no other host the token.
            follow_redirects=True,
        )

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, **options: Any) -> Any:
        if method != "GET":
            # GitHub asks for a second between writes.
            time.sleep(max(0.0, self._written_at + 1 - time.monotonic()))
            self._written_at = time.monotonic()
        try:
            response = self._http.request(method, path, **options)
            if response.is_error:
                raise _refusal(response)
            return response.json()
        except (httpx.HTTPError, ValueError) as error:
            raise GitHubError(f"GitHub cannot be reached: {error}", 0) from None

    def _pages(self, path: str, key: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            items = self._call("GET", path, params={"per_page": _PAGE, "page": page, **query})[key]
            yield from items
            if len(items) < _PAGE:
                return

    def pull(self, number: int) -> Any:
        return self._call("GET", f"/pulls/{number}")

    def find(self, branch: str, commit: str) -> Any:
        """The branch's open pull request, or one for this very commit that someone has closed."""
        query = {"head": f"{self.target.owner}:{branch}", "state": "all", "per_page": _PAGE}
        pulls = sorted(
            self._call("GET", "/pulls", params=query), key=lambda p: p["state"] != "open"
        )
        return next((p for p in pulls if p["state"] == "open" or p["head"]["sha"] == commit), None)

    def open(self, branch: str, title: str, body: str) -> Any:
        owner = self.target.owner
        head = branch if self.target.repository.startswith(f"{owner}/") else f"{owner}:{branch}"
        draft = {"title": title, "body": body, "head": head, "base": self.target.base}
        return self._call("POST", "/pulls", json=draft | {"draft": True})

    def describe(self, number: int, body: str) -> None:
        self._call("PATCH", f"/pulls/{number}", json={"body": body})

    def checks(self, commit: str) -> list[CiCheck]:
        """The commit's checks and statuses that the token may read. Raises if it may read none."""
        runs = self._pages(f"/commits/{commit}/check-runs", "check_runs")
        statuses = self._pages(f"/commits/{commit}/status", "statuses")
        checks = _if_allowed(map(_of_run, runs))
        workflows = _if_allowed(self._workflows(commit, with_jobs=checks is None))
        if checks is None and workflows is None:
            return [*map(_of_status, statuses)]
        return [
            *(checks or []),
            *(workflows or []),
            *(_if_allowed(map(_of_status, statuses)) or []),
        ]

    def _workflows(self, commit: str, *, with_jobs: bool) -> Iterator[CiCheck]:
        """The runs of GitHub Actions. One that has no job has no check run either.

        `with_jobs` is for a token that cannot read check runs.
        """
        for run in self._pages("/actions/runs", "workflow_runs", head_sha=commit):
            name = run.get("name") or run["path"]
            # "action_required" means that it waits for a maintainer's approval.
            if run["status"] != "completed" or run["conclusion"] == "action_required":
                yield CiCheck(name, "pending", "")
            elif run["conclusion"] in _FAILED:
                jobs = list(self._pages(f"/actions/runs/{run['id']}/jobs", "jobs"))
                if not jobs:
                    yield CiCheck(name, "failed", _NEVER_STARTED.format_map(run))
                elif with_jobs:
                    yield from (_of_run(job)._replace(job=job["id"]) for job in jobs)
            elif with_jobs:
                yield CiCheck(name, "passed", "")

    def evidence(self, failed: list[CiCheck]) -> str:
        shown = failed[:_FAILURES_SHOWN]
        parts = ((f"{c.name}:", c.details[:2000], self._log(c.job) if c.job else "") for c in shown)
        return "\n\n".join("\n".join(filter(None, part)) for part in parts)

    def _log(self, job: int) -> str:
        """What explains a job's failure, if the token may read its log."""
        with (
            suppress(httpx.HTTPError),
            tempfile.NamedTemporaryFile() as file,
            self._http.stream("GET", f"/actions/jobs/{job}/logs") as response,
        ):
            file.writelines(response.raise_for_status().iter_bytes())
            file.flush()
            return excerpt(Path(file.name))
        return ""


def _if_allowed(checks: Iterator[CiCheck]) -> list[CiCheck] | None:
    try:
        return list(checks)
    except GitHubError as error:
        if error.retry_in is not None:
            raise
        return None


def _of_run(run: Any) -> CiCheck:
    output = run.get("output") or {}
    said = (output.get("title"), output.get("summary"), output.get("text"), run.get("html_url"))
    details = "\n".join(filter(None, said))
    if run["status"] != "completed":
        return CiCheck(run["name"], "pending", details)
    failed = run["conclusion"] in _FAILED
    job = run["id"] if (run.get("app") or {}).get("slug") == "github-actions" else None
    return CiCheck(run["name"], "failed" if failed else "passed", details, job)


def _of_status(status: Any) -> CiCheck:
    details = "\n".join(filter(None, (status.get("description"), status.get("target_url"))))
    if status["state"] == "pending":
        return CiCheck(status["context"], "pending", details)
    return CiCheck(
        status["context"], "passed" if status["state"] == "success" else "failed", details
    )


def _refusal(response: httpx.Response) -> GitHubError:
    code, headers, said = response.status_code, response.headers, response.reason_phrase
    with suppress(ValueError, KeyError, TypeError):
        body = response.json()
        said = "; ".join([body["message"], *map(_problem, body.get("errors", []))])
    message = f"GitHub answered {code}: {said}"
    if code in (403, 429):
        if headers.get("retry-after", "").isdigit():
            return GitHubError(message, int(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0":
            return GitHubError(message, int(headers.get("x-ratelimit-reset", 0)) + 1 - time.time())
        if code == 429 or "rate limit" in said.lower():
            return GitHubError(message, 60)
    # A pull request that "already exists" is found at the next try.
    return GitHubError(message, 0 if code >= 500 or "already exists" in said else None)


def _problem(error: Any) -> str:
    if isinstance(error, str):
        return error
    return str(error.get("message") or f"{error.get('field')} is {error.get('code')}")
