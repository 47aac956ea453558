"""What comes with a goal besides its words: where it was given, attached files, an issue."""

from msgspec import Struct


class IssueComment(Struct, frozen=True):
    author: str
    text: str


class IssueText(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An issue as it stood when it was read. Anyone may have written it, so it is only data."""

    # As owner/name.
    repository: str
    number: int
    url: str
    title: str
    body: str
    # Only those of people who may write to the repository, and how many others there were.
    comments: list[IssueComment] = []
    left_out: int = 0
    # Set if it is not the default remote's, so that the pull request goes to its repository.
    repo_url: str | None = None

    @property
    def reference(self) -> str:
        return f"{self.repository}#{self.number}"


class Origin(Struct, frozen=True, omit_defaults=True):
    # The folder in which the goal was given, from the repository's root. Empty for the root.
    folder: str = ""
    # The digest of each attached file, by its name.
    attachments: dict[str, str] = {}
    issue: IssueText | None = None

    def is_like(self, other: "Origin") -> bool:
        """Whether the same words would mean the same goal. A new comment does not make another."""
        issues = {each.issue and each.issue.reference for each in (self, other)}
        same_files = self.attachments == other.attachments
        return self.folder == other.folder and same_files and len(issues) == 1
