"""What the manual names exists, and what exists is in the manual."""

import re
import shlex
import tomllib
from urllib.parse import urlsplit

import click
import msgspec
import pytest

from baton import Project, Run
from baton.cli import main
from baton.model.board import Board, LineSpec, Node
from baton.model.config import AgentConfig, Config, Price, RoleConfig, TemporalConfig
from baton.model.plan import Decision, Dispatcher, Measurement, Parser, Plan, SlackRef, TaskSpec
from baton.prompts.example import EXAMPLE
from tests.docs.pages import PAGES, ROOT, Page

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=str)
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Pages that are about another program, and name its flags.
FOREIGN = {"publishing-the-skill.md": ROOT / "scripts/publish_skill.py"}
# Where each kind of table or object is described.
KEYS = {
    Config: "configuration.md",
    RoleConfig: "configuration.md",
    **dict.fromkeys((AgentConfig, Price), "agents.md"),
    TemporalConfig: "many-machines.md",
    **dict.fromkeys((Plan, TaskSpec, Decision, Dispatcher, SlackRef), "trees.md"),
    **dict.fromkeys((Measurement, Parser), "gates.md"),
    **dict.fromkeys((Board, LineSpec, Node), "lines.md"),
}


def walk(command, path=()):
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from walk(command.get_command(context, name), (*path, name))


COMMANDS = dict(walk(main))


def flags(command):
    return {"--help", *(flag for each in command.params for flag in each.opts)}


def split(words):
    """The command that these words begin with, and the rest of them."""
    path = max((each for each in COMMANDS if tuple(words[: len(each)]) == each), key=len)
    return COMMANDS[path], words[len(path) :]


def snippets(page):
    """Its inline code, and the lines of its shell blocks, whether or not a test can run them."""
    shell = [line for each in page.blocks if each.language == "sh" for line in each.commands()]
    return page.code + shell


@each_page
def test_links_and_anchors_resolve(page):
    for link in map(urlsplit, page.links):
        if not link.scheme:
            target = page.path.parent / (link.path or page.name)
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in Page(target).anchors(), link.geturl()


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {link.removeprefix("docs/") for link in PAGES["README.md"].links} == {
        "README.md"
    }


@each_page
def test_commands_and_flags_exist(page):
    anywhere = {flag for command in COMMANDS.values() for flag in flags(command)}
    if page.name in FOREIGN:
        anywhere |= set(re.findall(r'"(--[\w-]+)"', FOREIGN[page.name].read_text()))
    for snippet in snippets(page):
        bare = (snippet.split()[0],) in COMMANDS or snippet.startswith("-")
        found = re.search(r"(?:^|&& )baton (.*)", snippet)
        if not (found or bare):
            continue
        command, rest = split(shlex.split(found[1] if found else snippet, comments=True))
        named = {word for word in rest if re.match(r"--?[a-z]", word)}
        assert named <= (anywhere if snippet.startswith("-") else flags(command)), snippet
        assert not isinstance(command, click.Group) or set(rest[:1]) <= named, snippet


def test_the_commands_page_has_every_command_and_no_other():
    terms = [term.split() for term in PAGES["commands.md"].terms()]
    assert {split(words)[0] for words in terms} == {
        command for command in COMMANDS.values() if not isinstance(command, click.Group)
    }


@each_page
def test_files_make_targets_and_extras_exist(page):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)
    for snippet in snippets(page):
        for path in re.findall(r"(?<![\w/.])(?:tests|bench|scripts|src/baton)/[\w/.-]*", snippet):
            assert (ROOT / path).exists(), snippet
        for path in re.findall(r"^\w+/[\w/]+\.py$", snippet):
            assert (ROOT / path).exists() or (ROOT / "src/baton" / path).exists(), snippet
        for module in re.findall(r"python -m (tests[\w.]+)", snippet):
            assert (ROOT / f"{module.replace('.', '/')}.py").exists(), snippet
        assert set(re.findall(r"\bmake ([\w-]+)", snippet)) <= set(targets), snippet
        for extras in re.findall(r"\.\[([\w,]+)\]", snippet):
            assert set(extras.split(",")) <= set(PROJECT["optional-dependencies"]), snippet


@each_page
def test_baton_is_installed_from_a_clone_and_never_by_name(page):
    # No such package is published, so whoever took the name would be installed instead.
    found = re.findall(rf"install\b.*{PROJECT['name']}", page.path.read_text())
    assert not found


@pytest.mark.parametrize("kind", KEYS, ids=lambda kind: kind.__name__)
def test_every_key_is_documented(kind):
    page = PAGES[KEYS[kind]]
    named = re.findall(r"[$\w]+", " ".join(page.code))
    shown = re.findall(r'\w+(?=": | = |\.\w+\])', "".join(each.text for each in page.blocks))
    keys = {field.encode_name for field in msgspec.structs.fields(kind)}
    missing = keys - {*named, *shown}
    assert not missing, f"{page} does not have {missing}"


@pytest.mark.parametrize("name", ["agents.md", "configuration.md", "many-machines.md", "trees.md"])
def test_every_documented_key_exists(name):
    tables = re.findall(
        r"^\| ?(?:Key|\w+ field)\b.*?\n\n", PAGES[name].path.read_text(), re.M | re.S
    )
    cells = re.findall(r"^\|([^|]*)", "".join(tables).replace("`[temporal]` |", "|"), re.M)
    documented = set(re.findall(r"`\[?([$\w]+)", " ".join(cells)))
    kinds = [kind for kind, page in KEYS.items() if page == name]
    keys = {field.encode_name for kind in kinds for field in msgspec.structs.fields(kind)}
    assert documented and documented <= keys


def test_every_kind_of_table_has_a_page():
    _, components = msgspec.json.schema_components([Config, Plan, Board])
    assert set(components) == {kind.__name__ for kind in KEYS}


def test_the_api_page_names_real_methods():
    names = {term.partition("(")[0] for term in PAGES["api.md"].terms()}
    assert names and names <= {*dir(Project), *dir(Run)}


def test_the_prompts_page_names_every_template_and_value():
    templates = {path.name for path in (ROOT / "src/baton/prompts/templates").iterdir()}
    assert {each for each in PAGES["prompts.md"].code if each.endswith(".md")} == templates
    assert {each for each in PAGES["prompts.md"].terms() if "." not in each} == set(EXAMPLE)
