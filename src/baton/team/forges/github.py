"""GitHub and GitHub Enterprise."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from baton.team.forges import common
from baton.team.forges.common import CommonForge, if_allowed, login, moment, reads
from baton.team.forges.hosting import Hosting
from baton.team.forges.protocol import (
    CiCheck,
    ForgeError,
    Labelling,
    LinePost,
    Post,
    PullEnds,
    PullRequest,
    PullReview,
)
from baton.team.forges.session import ForgeSession

_PAGE = 100
# The one version that every GitHub Enterprise server has too.
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
# A cancelled or skipped run says nothing against the code.
_FAILED = ("failure", "timed_out", "startup_failure")
_NEVER_STARTED = (
    "The workflow {path} failed before it started any job. That usually means that the file is "
    "invalid. GitHub gives the reason only at {html_url}"
)
_LAST_EDIT = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } }
}"""


class GitHub(CommonForge):
    latest_first = {"sort": "updated", "direction": "desc", "per_page": 30}
    literal_tags: Sequence[str] = (
        "iframe", "noembed", "noframes", "plaintext", "script", "style", "textarea", "title", "xmp",
    )  # fmt: skip

    def __init__(self, hosting: Hosting) -> None:
        # GitHub asks for a second between writes.
        super().__init__(hosting, ForgeSession(hosting, _HEADERS, pause=1))

    def pages(self, path: str, key: str = "", **query: str | int) -> Iterator[Any]:
        page = self.session.get(path, **{"per_page": _PAGE, **query})
        while True:
            items = page.json()[key] if key else page.json()
            if "next" not in page.links and len(items) == query.get("per_page", _PAGE):
                # A full last page does not change when another comes after it.
                self.session.forget(page)
            yield from items
            if "next" not in page.links:
                return
            page = self.session.get(page.links["next"]["url"])

    def _graphql(self, query: str, **variables: str | int) -> Any:
        url = f"{self.hosting.api.removesuffix('/v3')}/graphql"
        answer = self.session.post(url, {"query": query, "variables": variables}).json()
        if errors := answer.get("errors"):
            wait = 60 if errors[0].get("type") == "RATE_LIMITED" else None
            raise ForgeError(f"GitHub answered: {errors[0]['message']}", wait)
        return answer["data"]

    @reads
    def me(self) -> str:
        # The REST API tells this to a person's token only, and not to an app's or a workflow's.
        return login(self._graphql("query { viewer { login } }")["viewer"])

    @reads
    def may_write(self, user: str) -> bool:
        return self.permits_writing(user)

    def _events(self, number: int, kind: str) -> list[Any]:
        return [each for each in self.pages(f"/issues/{number}/events") if each["event"] == kind]

    @reads
    def labellings(self, number: int) -> list[Labelling]:
        return [
            Labelling(label=e["label"]["name"], actor=login(e["actor"]), at=moment(e["created_at"]))
            for e in self._events(number, "labeled")
        ]

    @reads
    def edited_since(self, number: int, when: float) -> bool:
        owner, name = self.hosting.repository.split("/")
        found = self._graphql(_LAST_EDIT, owner=owner, name=name, number=number)
        edits = [each["created_at"] for each in self._events(number, "renamed")]
        edits.append(found["repository"]["issue"]["lastEditedAt"])
        return any(moment(each) >= when for each in edits if each)

    @reads
    def comments(self, number: int) -> list[Post]:
        return [Post(**common.post_fields(c)) for c in self.pages(f"/issues/{number}/comments")]

    @reads
    def pulls_of(self, ends: PullEnds) -> list[PullRequest]:
        head = f"{ends.owner}:{ends.branch}"
        return list(map(common.pull_request, self.pages("/pulls", head=head, state="all")))

    @reads
    def open_draft(self, ends: PullEnds, title: str, body: str) -> PullRequest:
        route = {"head": self.head(ends), "base": ends.base}
        made = self.session.write("POST", "/pulls", title=title, body=body, draft=True, **route)
        return common.pull_request(made.json())

    @reads
    def reviews(self, number: int) -> list[PullReview]:
        # Reviews are read first, so that each has all of its comments.
        listed = list(self.pages(f"/pulls/{number}/reviews"))
        comments = defaultdict(list)
        for each in self.pages(f"/pulls/{number}/comments") if listed else ():
            comments[each["pull_request_review_id"]].append(_line_post(each))
        return [
            PullReview(
                id=each["id"],
                url=each["html_url"],
                author=common.author(each),
                text=common.body(each),
                approves=each["state"] == "APPROVED",
                comments=tuple(comments[each["id"]]),
            )
            for each in listed
            if each["state"] not in ("PENDING", "DISMISSED")
        ]

    @reads
    def reply(self, number: int, to: LinePost, text: str, key: str) -> None:
        path = f"/pulls/{number}/comments"
        if self.own([*map(_line_post, self.pages(path)), *self.comments(number)], key):
            return
        try:
            self.session.write("POST", f"{path}/{to.thread}/replies", body=common.keyed(text, key))
        except ForgeError as error:
            # It takes no reply in a thread while the token's user has a review in the making.
            if error.status != 422:
                raise
            self.reply_in_conversation(number, to, text, key)

    @reads
    def checks(self, commit: str) -> list[CiCheck]:
        runs = self.pages(f"/commits/{commit}/check-runs", "check_runs")
        listed = self.pages(f"/commits/{commit}/status", "statuses")
        statuses = (common.commit_status(each, each["state"]) for each in listed)
        checks = if_allowed(map(_check_run, runs))
        workflows = if_allowed(self._workflows(commit, with_jobs=checks is None))
        if checks is None and workflows is None:
            return list(statuses)
        return [*(checks or []), *(workflows or []), *(if_allowed(statuses) or [])]

    def _workflows(self, commit: str, *, with_jobs: bool) -> Iterator[CiCheck]:
        """The runs of GitHub Actions. One that has no job has no check run either.

        `with_jobs` is for a token that cannot read check runs.
        """
        for run in self.pages("/actions/runs", "workflow_runs", head_sha=commit):
            name = run.get("name") or run["path"]
            # "action_required" means that it waits for a maintainer's approval.
            if run["status"] != "completed" or run["conclusion"] == "action_required":
                yield CiCheck(name, "pending")
            elif run["conclusion"] in _FAILED:
                jobs = list(self.pages(f"/actions/runs/{run['id']}/jobs", "jobs"))
                if not jobs:
                    yield CiCheck(name, "failed", _NEVER_STARTED.format_map(run))
                elif with_jobs:
                    yield from (replace(_check_run(job), job=job["id"]) for job in jobs)
            elif with_jobs:
                yield CiCheck(name, "passed")


def _line_post(item: Any) -> LinePost:
    is_on_a_line = item.get("side") != "LEFT" and item.get("subject_type") != "file"
    return LinePost(
        **common.post_fields(item),
        path=item["path"],
        line=item.get("line") if is_on_a_line else None,
        hunk=item["diff_hunk"],
        thread=item.get("in_reply_to_id") or item["id"],
    )


def _check_run(run: Any) -> CiCheck:
    output = run.get("output") or {}
    said = (output.get("title"), output.get("summary"), output.get("text"), run.get("html_url"))
    details = "\n".join(filter(None, said))
    if run["status"] != "completed":
        return CiCheck(run["name"], "pending", details)
    failed = run["conclusion"] in _FAILED
    job = run["id"] if (run.get("app") or {}).get("slug") == "github-actions" else None
    return CiCheck(run["name"], "failed" if failed else "passed", details, job)
