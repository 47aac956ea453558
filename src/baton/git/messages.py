"""Commit messages: the trailers that name a run and a task, and a message made from a goal."""

import re
import textwrap
from collections.abc import Sequence

from baton.git.command import Git

_WIDTH = 72
_BODY_LINES = 12
_TRAILER = re.compile(r"([\w-]+|BREAKING CHANGE): .*|[ \t].*")
_OUR_TRAILER = re.compile(r"^Baton-(Run|Task): .*\n?", re.MULTILINE)
# What an agent writes in place of a message, as when it means the one that it gave before.
_NO_MESSAGE = re.compile(
    r"<.*>|\W*(n/a|no changes?|unchanged(?! (?!from|since)\w)|(the )?same as|as before)\b.*", re.I
)
_FENCED = re.compile(r"(`{3,}|~{3,})[\w-]*\n(.*?)\n\1[ \t]*(\n|\Z)", re.DOTALL)
_CONVENTIONAL = re.compile(r"[a-z]+(\([^)]*\))?!?: \S")
_TYPES = {
    "fix": r"correct|fix|mend|repair|resolve",
    "docs": r"describe|document|explain|.*\b(docs|documentation|readme)",
    "test": r"test|(add|write)( \w+){0,2} tests?",
    "refactor": r"extract|move|refactor|rename|simplify|split",
    "feat": r"add|allow|build|create|implement|introduce|let|support",
}
_MARKED_SUBJECT = re.compile(r"\A(`|\*\*)([^`*\n]+)\1(?=\n|\Z)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.!?](\s|$)|[。！？]")
_CLAUSE_END = re.compile(r"[,;:] |[，；：、]| \(| [-–—] | (and|by|so|that|when|which|with) ")
_DANGLING = re.compile(r"( (a|an|and|as|at|by|for|from|in|into|of|on|or|that|the|to|with))+$")


def trailers_for(run: str, task: str) -> str:
    return f"Baton-Run: {run}\nBaton-Task: {task}"


def as_written(text: str) -> str:
    """An agent's message, without markup around its subject. Empty if it is no message."""
    # What follows a fenced message is talk to the reader of the reply.
    if fenced := _FENCED.match(text):
        text = textwrap.dedent(fenced[2]).strip()
    return "" if _NO_MESSAGE.fullmatch(text) else _MARKED_SUBJECT.sub(r"\2", text)


def with_trailers(message: str, trailers: str) -> str:
    """The message, with Baton's trailers once, in the same paragraph as any others."""
    if not trailers or f"{trailers}\n" in f"{message}\n":
        return message.strip()
    message = _OUR_TRAILER.sub("", message).strip()
    return f"{message}\n{trailers}" if _split(message)[1] else f"{message}\n\n{trailers}"


def with_postscript(message: str, postscript: str) -> str:
    """The postscript goes above any trailers, which have to stay last."""
    if not postscript:
        return message
    text, trailers = _split(message.strip())
    return f"{text}\n\n{postscript}\n\n{trailers}".strip()


def _split(message: str) -> tuple[str, str]:
    """A message's text, and its trailers."""
    before, _, last = message.rpartition("\n\n")
    has_trailers = before and all(map(_TRAILER.fullmatch, last.split("\n")))
    return (before, last) if has_trailers else (message, "")


def latest(git: Git, commit: str, since: str, trailers: str) -> str:
    """The message that a task's turns last gave its work. Empty if none has."""
    if commit == since or not trailers:
        return ""
    search = ("--first-parent", "--fixed-strings", f"--grep={trailers.splitlines()[-1]}")
    found = git.fields(
        "log", "-z", "--no-show-signature", "--format=%B", *search, f"{since}..{commit}"
    )
    return next((each.strip() for each in found if f"{trailers}\n" in each), "")


def has_commit_of(git: Git, run: str, *span: str) -> bool:
    return bool(git("rev-list", "-1", "--basic-regexp", f"--grep=^Baton-Run: {run}$", *span))


def recent_subjects(git: Git, commit: str) -> list[str]:
    query = ("log", "-z", "-30", "--no-merges", "--no-show-signature", "--format=%s", commit)
    return git.fields(*query)


def from_goal(goal: str, subjects: Sequence[str]) -> str:
    """A message for an agent that wrote none, in the style of the log that has these subjects."""
    paragraph = re.split(r"\n\s*\n", re.sub(r"\A\s*([#*-]+ )?", "", goal))[0]
    text = "".join(filter(str.isprintable, " ".join(paragraph.split())))
    first_line = " ".join(paragraph.partition("\n")[0].split())
    is_title = first_line in text and re.match(r"\s*[A-Z*#-]", paragraph.partition("\n")[2])
    sentence = _SENTENCE_END.split(first_line if is_title else text)[0] or "Update the project"

    def mostly(pattern: re.Pattern[str]) -> bool:
        return 2 * sum(bool(pattern.match(each)) for each in subjects) > len(subjects)

    prefix = ""
    if mostly(_CONVENTIONAL) and not _CONVENTIONAL.match(sentence):
        kinds = (kind for kind, words in _TYPES.items() if re.match(rf"(?i)({words})\b", sentence))
        prefix = f"{next(kinds, 'chore')}: "
    subject = _shortened(sentence, _WIDTH - len(prefix))
    is_whole = subject == text.rstrip(".!?。")
    if re.match(r"[A-Za-z][a-z]*( |$)", subject):
        lower = prefix or mostly(re.compile(r"[a-z]+ "))
        subject = (subject[0].lower() if lower else subject[0].upper()) + subject[1:]
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    body = "" if is_whole else "\n".join(lines)
    if len(lines) > _BODY_LINES:
        body = "\n".join(lines[:_BODY_LINES])
        body = body[: max((end.end() for end in _SENTENCE_END.finditer(body)), default=0)]
    return f"{prefix}{subject}\n\n{body}".strip()


def _shortened(sentence: str, room: int) -> str:
    """As many whole clauses as fit, or else as many whole words."""
    if len(sentence) <= room:
        return sentence.rstrip(":")
    ends = [
        end.start() for end in _CLAUSE_END.finditer(sentence) if room / 3 <= end.start() <= room
    ]
    words = sentence[: room + 1].rpartition(" ")[0] or sentence[:room]
    return _DANGLING.sub("", sentence[: ends[-1]] if ends else words).rstrip(",;:")
