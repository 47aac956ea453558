"""The README and the manual, as a Markdown renderer sees them."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Block:
    """An example. One that is indented, not fenced, has no language."""

    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        """The lines of a shell block, with continuations joined."""
        return self.text.replace("\\\n", "").replace("|\n", "|").splitlines()


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.name
        self._tokens = MarkdownIt().enable("table").parse(path.read_text())
        inline = [child for token in self._tokens for child in token.children or []]
        self.code = [each.content for each in inline if each.type == "code_inline"]
        self.links = [
            url for each in inline if (url := each.attrGet("href") or each.attrGet("src"))
        ]
        self.blocks = [
            Block(self.name, each.map[0] + 1, each.info, each.content)
            for each in self._tokens
            if each.type in ("fence", "code_block")
        ]

    def __str__(self):
        return self.name

    def _texts(self, opener):
        """The content of each element that opens so, with the type of the token before it."""
        triples = zip(self._tokens, self._tokens[1:], self._tokens[2:], strict=False)
        return [(before.type, text) for before, token, text in triples if token.type == opener]

    def anchors(self):
        """Those that GitHub gives its headings."""
        titles = [self._tokens[1], *(text for _, text in self._texts("heading_open"))]
        return {re.sub(r"[^\w -]", "", each.content.lower()).replace(" ", "-") for each in titles}

    def terms(self):
        """The code in the first column of its tables: what the page defines."""
        cells = [text for before, text in self._texts("td_open") if before == "tr_open"]
        return [
            each.content for cell in cells for each in cell.children if each.type == "code_inline"
        ]


PAGES = {path.name: Page(path) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCKS = [block for page in PAGES.values() for block in page.blocks]


def blocks(page, containing):
    return [block for block in PAGES[page].blocks if containing in block.text]
