import pytest

from baton.agents.registry import kinds
from baton.errors import InvalidFileError
from baton.formats.config import read_config
from baton.model.config import AgentConfig, Config


def read(user="", project=""):
    return read_config([("user.toml", user.encode()), ("baton.toml", project.encode())], kinds())


def test_no_file_gives_the_defaults():
    assert read_config([]) == read() == Config()


def test_a_later_layer_overrides_key_by_key_and_replaces_lists():
    config = read(
        'max_parallel = 8\ncopy = ["a"]\n[agents.mine]\nkind = "command"\ncommand = ["x"]',
        '\ufeffcopy = ["b"]\r\n[agents.mine]\r\nmodel = "m"\r\n',
    )
    assert (config.max_parallel, config.copy) == (8, ["b"])
    assert config.agents == {"mine": AgentConfig(kind="command", command=["x"], model="m")}


@pytest.mark.parametrize("layer", ["user", "project"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("max_paralel = 2", '$.max_paralel: unknown key; did you mean "max_parallel"?'),
        ('max_parallel = "2"', 'must be a whole number, not "2"'),
        ("check = 2027-01-02", "$.check: must be text in quotes"),
        ("check = pytest", "line 1, column 9: this is no value; text needs quotes"),
        ("check = “pytest”", "straight double quotes"),
        ('check =\xa0"pytest"', "no-break space"),
        ("```toml\n```", "remove the Markdown fence"),
        ('check = "pytest', "line 1"),
        ('test_report = "/tmp/r.xml"', "$.test_report: must name files in the checkout"),
        ('test_report = "{out,..}/r.xml"', "must name files in the checkout"),
        ('test_report = ""', "must name files in the checkout"),
        ("budget_usd = nan", "budget_usd"),
        ("max_turns = 2.0", "max_turns"),
        ("turn_timeout = inf", "above zero"),
        ('turn_timeout = "an hour"', "must be a duration"),
        ('[agents.mine]\nkind = "command"', "$.agents.mine.command: is missing"),
        ('[agents.mine]\nkind = "command"\ncommand = "x -y"', "must be a list"),
        ('[agents.mine]\nmodel = "m"', "$.agents.mine.kind: is missing; give one of"),
        ('[agents.mine]\nkind = "cluade"', 'not "cluade"; did you mean "claude"?'),
        ('[agents.mine]\nkind = ""', "$.agents.mine.kind: must be one of acp, api, claude"),
        ('[roles.worker]\ncheck = "make"', "move it above the first [table]"),
    ],
)
def test_a_mistake_names_its_own_file(layer, text, expected):
    other = 'setup = "make"\n[agents.other]\nkind = "codex"'
    with pytest.raises(InvalidFileError) as caught:
        read(**{"user": other, "project": other, layer: text})
    assert caught.value.source == {"user": "user.toml", "project": "baton.toml"}[layer]
    [problem] = caught.value.problems
    assert expected in problem


def test_mistakes_in_two_files_come_at_once():
    with pytest.raises(InvalidFileError) as caught:
        read("max_parallel = 0", "sandbox = false")
    first, second = caught.value.problems
    assert first.startswith("user.toml: $.max_parallel")
    assert second.startswith("baton.toml: $.sandbox")
