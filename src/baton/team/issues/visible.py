"""The text that a forge's page shows for some Markdown.

It is rendered as the forge would, and only what stands between the tags is taken. So comments,
attributes, the addresses of links and the like need no rule of their own to be left out.
"""

import re
from collections.abc import Collection
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from baton.views.page import code_block

# Controls, marks of direction, zero-width spaces, and the tag characters that can spell out text.
_UNSEEN = re.compile(
    "[\0-\x08\x0e-\x1f\x7f\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]"
)
# A forge removes these with their content, or a browser does not show it.
_HIDING = re.compile(
    "audio|canvas|datalist|dialog|frameset|iframe|math|no(embed|frames|script|style)|object|rp"
    "|script|style|svg|template|title|video"
)
_BLOCK = re.compile("blockquote|details|div|d[dlt]|h[1-6r]|[ou]l|p|summary|table")
_SEPARATORS = {"li": "\n- ", "td": " ", "th": " ", "tr": "\n|"}
_MARKS = {"blockquote": "> ", "br": "\n", "code": "`", "img": "(an image)"}
_ENDINGS = {"code": "`", "td": " |", "th": " |"}
_FOOTNOTE = re.compile(r"(\[\^[^\]\s]+\]):")


def without_unseen(text: str) -> str:
    return _UNSEEN.sub("", text)


def visible(markdown: str, literal_tags: Collection[str] = ()) -> str:
    """`literal_tags` are those that the forge shows as they are written."""

    def read(text: str, footnotes: dict[str, str]) -> str:
        html = _MARKDOWN.render(text, {"footnotes": footnotes})
        for tag in literal_tags:
            html = re.sub(rf"<(?=/?{tag}(\s|/?>))", "&lt;", html, flags=re.IGNORECASE | re.ASCII)
        return _text_of(html)

    footnotes: dict[str, str] = {}
    shown = read(markdown, footnotes)
    used = (f"{mark}: {read(text, {})}" for mark, text in footnotes.items() if mark in shown)
    return "\n\n".join([shown, *used])


def _set_footnote_aside(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A footnote is shown only if the text refers to it."""

    def row(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]

    if not (found := _FOOTNOTE.match(row(start))):
        return False
    if not silent:
        after = start + 1
        while after < end and not _FOOTNOTE.match(row(after)):
            is_indented = state.sCount[after] >= state.blkIndent + 4
            if row(after) and not (row(after - 1) or is_indented):
                break
            after += 1
        text = "\n".join(map(row, range(start, after)))
        state.env["footnotes"].setdefault(found[1], text[found.end() :])
        state.line = after
    return True


# Emphasis is left as it is written, because `__init__.py` would lose its underscores.
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("emphasis")
_MARKDOWN.block.ruler.before("table", "footnote", _set_footnote_aside, {"alt": ["paragraph"]})


def _text_of(html: str) -> str:
    reader = _PageReader()
    # Unlike a browser, Python's parser ends a comment at `-- >`, and stumbles over `<![`.
    html = re.sub(r"--(\s+)>", "--\\1\u200b>", html).replace("<![", "<?[")
    # It is not closed, so a comment or a tag that never ends hides the rest, as on the page.
    reader.feed(f"{html}\n")
    reader.end_code()
    return without_unseen(reader.text).strip()


class _PageReader(HTMLParser):
    """Blocks, lists, tables and code keep enough of their shape to be read as Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.text = ""
        self._hiding: list[str] = []
        # Where in `text` the block of code that is being read begins.
        self._code_at: int | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if _HIDING.fullmatch(tag):
            self._hiding.append(tag)
        if self._hiding or self._code_at is not None:
            return
        if tag == "pre" or _BLOCK.fullmatch(tag):
            self._new_paragraph()
        if tag == "pre":
            self._code_at = len(self.text)
        elif tag in _SEPARATORS:
            self.text = self.text.removesuffix("\n") + _SEPARATORS[tag]
        else:
            self.text += _MARKS.get(tag, "")

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """To a browser, a slash does not end an element."""
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        if self._hiding:
            if tag == self._hiding[-1]:
                self._hiding.pop()
        elif tag == "pre":
            self.end_code()
        elif self._code_at is None and _BLOCK.fullmatch(tag):
            self._new_paragraph()
        elif self._code_at is None:
            self.text += _ENDINGS.get(tag, "")

    def handle_data(self, data: str) -> None:
        is_layout = self._code_at is None and self.text.endswith(("\n", "- ", "> "))
        if not self._hiding:
            self.text += data.lstrip("\n") if is_layout else data

    def end_code(self) -> None:
        if (at := self._code_at) is not None:
            code = code_block(self.text[at:].strip("\n"))
            self.text, self._code_at = f"{self.text[:at]}{code}\n\n", None

    def _new_paragraph(self) -> None:
        if not self.text.endswith(("\n- ", "\n> ")):
            self.text = self.text.rstrip() + "\n\n"
