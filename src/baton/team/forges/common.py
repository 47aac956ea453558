"""The half of each client in which Gitea's API follows GitHub's."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import wraps
from itertools import takewhile
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from baton.runners.excerpt import excerpt
from baton.secrets import clip
from baton.team.forges.hosting import Hosting
from baton.team.forges.protocol import CiCheck, ForgeError, Issue, Post, PullEnds, PullRequest
from baton.team.forges.session import ForgeSession

P = ParamSpec("P")
T = TypeVar("T")

# It is not shown, and counts only at the very start, so a person who quotes Baton is still heard.
_KEY = re.compile(r"<!-- baton ([\w.:/-]+) -->\s*")
_LONGEST_POST = 60000


def reads(call: Callable[P, T]) -> Callable[P, T]:
    """Take an answer of the wrong shape, such as a proxy's own page, for a passing fault."""

    @wraps(call)
    def checked(*args: P.args, **options: P.kwargs) -> T:
        try:
            return call(*args, **options)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ForgeError(f"The forge's answer cannot be read: {error!r}", 0) from None

    return checked


class CommonForge(ABC):
    #: How to ask for the most recently updated pull requests first.
    latest_first: dict[str, str | int]
    literal_tags: Sequence[str] = ()

    def __init__(self, hosting: Hosting, session: ForgeSession) -> None:
        self.hosting, self.session = hosting, session

    @abstractmethod
    def me(self) -> str: ...

    @abstractmethod
    def comments(self, number: int) -> list[Post]: ...

    @abstractmethod
    def pages(self, path: str, key: str = "", **query: str | int) -> Iterator[Any]:
        """Every item of a listing. `key` is where a page has them, if it is no plain list."""

    def close(self) -> None:
        self.session.close()

    def permits_writing(self, user: str) -> bool:
        # An app, a deleted account, or a user of the forge that a comment was imported from.
        if not re.fullmatch(r"\w[\w.-]*", user):
            return False
        try:
            found = self.session.get(f"/collaborators/{user}/permission").json()
        except ForgeError as error:
            if error.status != 404:
                raise
            return False
        return found["permission"] in ("write", "admin", "owner")

    @reads
    def issues(self, label: str) -> list[Issue]:
        listed = self.pages("/issues", state="open", labels=label)
        issues = {each["number"]: _issue(each) for each in listed if not each.get("pull_request")}
        # Asked for a label that it does not know, Gitea lists every issue.
        return [
            issue
            for _, issue in sorted(issues.items())
            if label.casefold() in map(str.casefold, issue.labels)
        ]

    @reads
    def issue(self, number: int) -> Issue:
        found = self.session.get(f"/issues/{number}").json()
        if found.get("pull_request"):
            raise ForgeError(f"#{number} is a pull request, not an issue")
        return _issue(found)

    @reads
    def comment(self, number: int, text: str, key: str) -> Post:
        if posted := self.own(self.comments(number), key):
            return posted
        made = self.session.write("POST", f"/issues/{number}/comments", body=keyed(text, key))
        return Post(**post_fields(made.json()))

    def reply_in_conversation(self, number: int, to: Post, text: str, key: str) -> None:
        self.comment(number, f"On [this comment]({to.url}): {text}", key)

    def own(self, posts: Iterable[Post], key: str) -> Post | None:
        """Anyone can write a key, so it is Baton's only under the token's own name."""
        return next((each for each in posts if each.key == key and each.author == self.me()), None)

    @reads
    def pull(self, number: int) -> PullRequest:
        return pull_request(self.session.get(f"/pulls/{number}").json())

    @reads
    def pulls_updated(self, since: float) -> list[PullRequest]:
        latest = map(pull_request, self.pages("/pulls", "", state="all", **self.latest_first))
        return list(takewhile(lambda each: each.updated_at >= since, latest))

    def head(self, ends: PullEnds) -> str:
        is_fork = not self.hosting.repository.lower().startswith(f"{ends.owner.lower()}/")
        return f"{ends.owner}:{ends.branch}" if is_fork else ends.branch

    def describe(self, number: int, body: str) -> None:
        self.session.write("PATCH", f"/pulls/{number}", body=body)

    def log(self, job: int) -> str:
        with (
            suppress(ForgeError),
            tempfile.NamedTemporaryFile() as file,
            self.session.download(f"/actions/jobs/{job}/logs") as content,
        ):
            file.writelines(content)
            file.flush()
            return excerpt(Path(file.name))
        return ""


def if_allowed(items: Iterable[T]) -> list[T] | None:
    """The items of a listing that is read as it goes, or None if the forge refuses it."""
    try:
        return list(items)
    except ForgeError as error:
        if error.retry_in is not None:
            raise
        return None


def keyed(text: str, key: str) -> str:
    return f"<!-- baton {key} -->\n{clip(text, _LONGEST_POST)}"


def moment(stamp: str) -> float:
    return datetime.fromisoformat(stamp).timestamp()


def login(user: Any) -> str:
    """Empty for an account that has been deleted."""
    return str((user or {}).get("login") or "")


def author(item: Any) -> str:
    # Gitea files what it has imported under whoever ran the import.
    return "" if item.get("original_author") else login(item["user"])


def body(item: Any) -> str:
    return str(item.get("body") or "").replace("\r\n", "\n")


def post_fields(item: Any) -> dict[str, Any]:
    text, made, changed = body(item), moment(item["created_at"]), moment(item["updated_at"])
    key = _KEY.match(text)
    return {
        "id": item["id"],
        "url": item["html_url"],
        "author": author(item),
        "text": text[key.end() :] if key else text,
        "at": made,
        "edited_at": changed if changed > made else None,
        "key": key[1] if key else None,
    }


def pull_request(item: Any) -> PullRequest:
    return PullRequest(
        number=item["number"],
        url=item["html_url"],
        body=item.get("body") or "",
        state="merged" if item.get("merged_at") else item["state"],
        commit=item["head"]["sha"],
        updated_at=moment(item["updated_at"]),
    )


def commit_status(item: Any, state: str) -> CiCheck:
    details = "\n".join(filter(None, (item.get("description"), item.get("target_url"))))
    if state == "pending":
        return CiCheck(item["context"], "pending", details)
    return CiCheck(
        item["context"], "failed" if state in ("error", "failure") else "passed", details
    )


def _issue(item: Any) -> Issue:
    return Issue(
        number=item["number"],
        url=item["html_url"],
        title=item["title"],
        body=body(item),
        author=author(item),
        labels=tuple(each["name"] for each in item["labels"]),
        is_open=item["state"] == "open",
        updated_at=moment(item["updated_at"]),
    )
