"""Gitea, and Forgejo, which has the same API."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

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

_SUBMITTED = ("APPROVED", "COMMENT", "REQUEST_CHANGES")


class Gitea(CommonForge):
    latest_first = {"sort": "recentupdate", "limit": 10}

    def __init__(self, hosting: Hosting) -> None:
        super().__init__(hosting, ForgeSession(hosting, {"Accept": "application/json"}))

    def pages(self, path: str, key: str = "", **query: str | int) -> Iterator[Any]:
        # Not every listing links to its next page, and a server may cap the size of one.
        seen = 0
        for number in count(1):
            page = self.session.get(path, **{"limit": 50, "page": number, **query})
            items = (page.json()[key] if key else page.json()) or []
            yield from items
            seen += len(items)
            if not items or seen >= float(page.headers.get("x-total-count", "inf")):
                return

    def _whole(self, path: str) -> list[Any]:
        """A listing that comes in one piece when no page is asked for."""
        return self.session.get(path).json() or []

    @reads
    def me(self) -> str:
        return login(self.session.get(f"{self.hosting.api}/user").json())

    @reads
    def may_write(self, user: str) -> bool:
        try:
            return self.permits_writing(user)
        except ForgeError as error:
            if error.status != 403:
                raise
        # Only an administrator may ask about others. Anyone may ask who can be assigned, which is
        # those who may write, and in an organization also its teams of readers.
        if user not in map(login, self._whole("/assignees")):
            return False
        try:
            self.session.get("/teams")
        except ForgeError as error:
            if error.status == 405:  # The owner is a person.
                return True
            if error.status != 403:
                raise
        raise ForgeError(
            f"{self.hosting.kind} tells only an administrator of {self.hosting.repository} whether "
            f"{user} may write to it"
        )

    @reads
    def labellings(self, number: int) -> list[Labelling]:
        return [
            Labelling(label=e["label"]["name"], actor=login(e["user"]), at=moment(e["created_at"]))
            for e in self._whole(f"/issues/{number}/timeline")
            # The body is empty when the label was taken off.
            if e["type"] == "label" and e["body"] and e["label"]
        ]

    @reads
    def edited_since(self, number: int, when: float) -> bool | None:
        if (edits := self._edits_of_body(number)) is None:
            return self.issue(number).updated_at > when or None
        events = self._whole(f"/issues/{number}/timeline")
        edits += [each["created_at"] for each in events if each["type"] == "change_title"]
        return any(moment(each) >= when for each in edits)

    def _edits_of_body(self, number: int) -> list[str] | None:
        """Their times. Only the issue's web page has them, and it takes no token."""
        page = f"{self.hosting.api.removesuffix('/api/v1')}/{self.hosting.repository}"
        try:
            found = self.session.get(f"{page}/issues/{number}/content-history/list").json()
            # The newest comes first, and the last is the text that the issue was opened with.
            versions = (found["results"] or [])[:-1]
            return [re.findall(r' datetime="([^"]+)"', each["name"])[-1] for each in versions]
        except ForgeError as error:
            if error.retry_in is not None:
                raise
        except (ValueError, LookupError):
            pass  # A server that wants a login sends its form.
        return None

    @reads
    def comments(self, number: int) -> list[Post]:
        return [Post(**common.post_fields(c)) for c in self._whole(f"/issues/{number}/comments")]

    @reads
    def pulls_of(self, ends: PullEnds) -> list[PullRequest]:
        route = f"{quote(ends.base, safe='')}/{quote(self.head(ends), safe='/:')}"
        try:
            first = common.pull_request(self.session.get(f"/pulls/{route}").json())
        except ForgeError as error:
            if error.status != 404:
                raise
            return []
        later = [
            common.pull_request(each)
            for each in (self.pages("/pulls", state="open") if first.state != "open" else ())
            if each["head"]["ref"] == ends.branch
            and login((each["head"]["repo"] or {}).get("owner")).lower() == ends.owner.lower()
        ]
        return [first, *later]

    @reads
    def open_draft(self, ends: PullEnds, title: str, body: str) -> PullRequest:
        route = {"head": self.head(ends), "base": ends.base}
        # Its title is what makes a pull request a draft here.
        made = self.session.write("POST", "/pulls", title=f"WIP: {title}", body=body, **route)
        return common.pull_request(made.json())

    @reads
    def reviews(self, number: int) -> list[PullReview]:
        path, threads = f"/pulls/{number}/reviews", dict[tuple[str, int, int], int]()

        def comments(review: Any) -> Iterator[LinePost]:
            found = (
                self._whole(f"{path}/{review['id']}/comments") if review["comments_count"] else []
            )
            for each in sorted(found, key=lambda each: each["id"]):
                place = each["path"], each["position"], each["original_position"]
                yield LinePost(
                    **common.post_fields(each),
                    path=each["path"],
                    # A line's number is not moved along when later commits change the file.
                    line=None if review["stale"] else each["position"] or None,
                    hunk=each["diff_hunk"],
                    thread=threads.setdefault(place, each["id"]),
                )

        return [
            PullReview(
                id=each["id"],
                url=each["html_url"],
                author=common.author(each),
                text=common.body(each),
                approves=each["state"] == "APPROVED",
                comments=tuple(comments(each)),
            )
            for each in self.pages(path)
            if each["state"] in _SUBMITTED and not each["dismissed"]
        ]

    def reply(self, number: int, to: LinePost, text: str, key: str) -> None:
        # A comment on the line would need a review, and that would submit the user's pending one.
        self.reply_in_conversation(number, to, text, key)

    @reads
    def checks(self, commit: str) -> list[CiCheck]:
        statuses = list(self.pages(f"/commits/{commit}/status", "statuses"))
        checks = [common.commit_status(each, each["status"]) for each in statuses]
        if all(check.result != "failed" for check in checks):
            return checks
        jobs = dict(if_allowed(self._jobs(commit)) or [])
        return [
            replace(check, job=jobs.get(_job_page(status["target_url"])))
            for check, status in zip(checks, statuses, strict=True)
        ]

    def _jobs(self, commit: str) -> Iterator[tuple[str, int]]:
        """Each job of the forge's own Actions, by the page that its commit status links to."""
        for run in self.pages("/actions/runs", "workflow_runs", head_sha=commit):
            for job in self.pages(f"/actions/runs/{run['id']}/jobs", "jobs"):
                yield _job_page(job["html_url"]), job["id"]


def _job_page(url: str) -> str:
    return url.partition("/actions/runs/")[2]
