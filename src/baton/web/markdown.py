"""An agent's Markdown as a tree of plain elements, so that the page never has to parse markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from msgspec import Struct

_LONGEST = 200_000
_SAFE_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class Element(Struct):
    tag: str
    attrs: dict[str, str]
    children: "list[Element | str]"


def elements(text: str) -> list[Element | str] | None:
    """None for a text that is too long to be worth parsing. Raw HTML stays text."""
    return _children(SyntaxTreeNode(_PARSER.parse(text))) if len(text) <= _LONGEST else None


def _children(node: SyntaxTreeNode) -> list[Element | str]:
    return [each for child in node.children for each in _convert(child)]


def _convert(node: SyntaxTreeNode) -> list[Element | str]:
    match node.type:
        case "text" | "text_special":
            return [node.content] if node.content else []
        case "softbreak" | "hardbreak":  # Agents write one field to a line.
            return [Element("br", {}, [])]
        case "code_inline":
            return [Element("code", {}, [node.content])]
        case "fence" | "code_block":
            return [Element("pre", {}, [Element("code", {}, [node.content])])]
        case "link" | "image":
            # An image would be fetched unasked, so it becomes a link too.
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            label = _children(node) or [target]
            return [Element("a", {"href": target}, label)] if _SAFE_LINK.match(target) else label
    if node.type == "inline" or node.hidden:
        return _children(node)
    start = {"start": str(node.attrs["start"])} if "start" in node.attrs else {}
    return [Element(node.tag, start, _children(node))]
