"""What people are shown of runs, lines, rounds and questions, and what they are refused."""

from typing import get_args

import msgspec
import pytest

from baton.errors import BatonError
from baton.model import events
from baton.model.plan import TaskSpec
from baton.model.records import Attention, RoundRecord
from baton.model.replies import Handoff
from baton.model.run import QuestionKind
from baton.rules import inbox, step, tasks
from baton.rules.phrases import shortened
from baton.views import consequences, offers, overview, report, turns, words
from baton.web import markdown
from tests.rules.test_lines import CHAIN, board, say
from tests.rules.world import World, planned

WAITING = CHAIN.replace(
    'task = "1", next_on_done = "m2"', 'after = ["x/n4"], task = "1", next_on_done = "m2"'
)


def seen(world):
    return overview.of_run(world.state, report.of_run(world.state, live=True, workspace=""))


def refusal(world, command):
    with pytest.raises(BatonError) as refused:
        world.send(command)
    return str(refused.value)


def asking(world, line, message):
    event = world.returning(world.turn_of(line), "need_user", "waiting")
    event.result.outcome.message = message
    world.send(event)
    world.settle()


def test_a_lines_task_stands_for_the_line_whatever_its_last_round_did():
    world = board(WAITING)

    def shown(name="x"):
        now = seen(world).report
        line, task = now.lines[name], next(t for t in now.tasks if t.key == "x")
        assert name != "x" or (task.state, task.why) == (line.state, line.why)
        return line.state, [each.label for each in line.controls]

    world.send(events.SteerLine("x", "pause"))
    assert shown() == ("working", ["Nudge", "Resume", "Move", "Close"])
    say(world, "x")
    assert (shown()[0], shown("y")[0]) == ("paused", "waiting")
    lines = seen(world).report.lines
    assert [each.place for each in lines["x"].track] == ["passed", "current", "ahead", "ahead"]
    assert [words.place(lines[name]) for name in "xy"] == ["n2, round 1", "m1"]
    assert "paused already" in refusal(world, events.SteerLine("x", "pause"))

    world.send(events.Nudge("x", "Hurry"), events.Nudge("x", "Hurry"))
    assert seen(world).report.lines["x"].nudges == ["Hurry"]
    assert [each.message for each in world.records(Attention)].count("x: nudged: Hurry") == 1

    world.send(events.SteerLine("x", "resume"))
    asking(world, "x", "tag: need_user\nline: x\n\nCompleted: The form.\nRisk: Shall it be blue?")
    world.send(events.SteerLine("x", "pause"), events.SteerLine("x", "resume"))
    (question,) = seen(world).card.inbox
    assert (shown()[0], question.lead) == ("needs you", "Shall it be blue?")
    assert "baton answer job q1" in refusal(world, events.SteerLine("x", "resume"))

    close = events.SteerLine("x", "stop")
    assert consequences.warning(world.state, close) == (
        "x is closed. Its question q1 is withdrawn. "
        "y stops waiting for x/n4, and starts without it."
    )
    world.send(close)
    assert (shown(), shown("y")[0]) == (("stopped", ["Move"]), "working")
    assert "reopens it" in refusal(world, events.Nudge("x", "Go"))


def test_a_round_that_is_moved_keeps_its_node_and_the_rounds_add_up():
    world = board()
    say(world, "x", cost=1.0)
    move = events.SteerLine("x", "goto", "n4")
    assert consequences.of(world.state, move) == (
        "x moves to n4. It skips n2 and n3. Round 2 ends now, and its work is kept."
    )
    world.send(move)
    world.now += 5
    world.send(world.ending(world.turn_of("x"), failure="unknown"))
    world.settle()
    world.now += 2

    now = report.of_run(world.state, live=True, workspace="")
    records = [each for _, each in world.store.log() if each.task == "x"]
    taken, _ = turns.read(world.state, records, next(t for t in now.tasks if t.key == "x"))
    ended = [each for each in records if isinstance(each, RoundRecord)]
    rounds = turns.rounds(ended, taken, now.lines["x"], world.now)
    assert [(r.number, r.node, r.state, r.turn_count, r.seconds, r.cost_usd) for r in rounds] == [
        (1, "n1", "done", 1, 0, 1.0),
        (2, "n2", "stopped", 1, 5, None),
        (3, "n4", "working", 1, 2, None),
    ]
    assert (taken[1].name, taken[1].why, rounds[1].why) == (
        "Round 2 at n2",
        *["moved by the operator to n4"] * 2,
    )
    assert (now.uncounted_turns, rounds[1].uncounted_turns) == (1, 1)


def test_stopping_a_board_withdraws_its_questions_before_its_agents_have_gone():
    world = board()
    asking(world, "x", "Why?")
    world.send(events.Cancel())
    assert world.state.run.status == "running"
    assert "no open question" in refusal(world, events.Answer("q1", "Because"))


def test_a_decision_leads_with_the_agents_words_and_offers_only_what_works():
    world = planned("a", TaskSpec("b", "worker", "Goal", depends_on=["a"]))
    event = world.ending(world.turn_of("a"), handoff=Handoff("blocked"))
    event.result.outcome.message = "## Status\nblocked\n\n## Notes\nI read it.\n\nWhich database?"
    world.send(event)
    (question,) = seen(world).card.inbox
    assert (question.title, question.lead) == ("a needs a decision", "Which database?")
    assert words.brief(question) == "a: Which database? (It handed off as blocked.)"
    assert "Answer with" not in question.details
    retry, accept, drop = question.answers
    assert (retry.confirm, accept.confirm, drop.confirm) == (False, True, True)
    assert "lands on baton/job" in accept.consequence and "No check" in accept.consequence
    assert "b cannot go on without it" in drop.consequence
    assert "is empty" in refusal(world, events.Answer("q1", " "))

    world.send(events.Cancel(["a"]))
    (question,) = seen(world).card.inbox
    assert (question.hint, [each.text for each in question.answers]) == (None, ["drop"])
    for command in (events.Respawn("b"), events.Answer(question.id, "retry")):
        assert "`baton respawn job a --cascade`" in refusal(world, command)
    assert "`baton respawn`" in refusal(world, events.Nudge("a", "Go"))
    world.send(events.Cancel())
    assert "has ended" in refusal(world, events.SetAndon(True, "Stop"))


def test_every_kind_of_question_has_a_card_and_a_way_to_answer():
    world = board()
    tasks.stick(world.state, world.state.tasks["x"], "status", "Why?")
    for kind in get_args(QuestionKind):
        inbox.ask(world.state, kind, "budget_usd" if kind == "limit" else "x", "Why?")
    cards = seen(world).card.inbox
    assert len(cards) == len(get_args(QuestionKind))
    assert all(each.lead == "Why?" and (each.hint or each.answers) for each in cards)


def test_cancelling_the_root_warns_that_the_run_stops_and_it_cannot_be_dropped():
    world = World(planner=True)
    assert "the whole run stops" in consequences.warning(world.state, events.Cancel(["root"]))
    while not world.state.inbox:
        world.send(world.ending(world.turn_of("root"), problems=["It is no plan."]))
    assert "cannot be dropped" in refusal(world, events.Answer("q1", "drop"))


def test_whatever_is_offered_is_accepted():
    """Each control that a task has, in each phase of its way to a decision and to its end."""
    commands = {
        "nudge": lambda key: events.Nudge(key, "Go"),
        "accept": events.Accept,
        "respawn": events.Respawn,
        "cancel": lambda key: events.Cancel([key]),
    }
    world = planned("a", TaskSpec("b", "worker", "Goal", depends_on=["a"]), check="test")
    offered = set()

    def try_all():
        for key, task in world.state.tasks.items():
            for action in commands.keys() & {c.action for c in offers.for_task(world.state, task)}:
                step.apply(world.store.load(), commands[action](key), world.now)
                offered.add(action)

    for _ in range(3):
        try_all()
        world.succeed("a", "bad")
        try_all()
        world.settle()
    for command in (events.Cancel(["a"]), events.Cancel(["b"]), events.Tick()):
        try_all()
        world.send(command)
    assert offered == commands.keys()


@pytest.mark.parametrize(
    ("answer", "echo"),
    [
        ("2.50", "$2.50"),
        ("$1,250.5", "$1,250.50"),
        ("2,50", None),
        ("1.000,50", None),
        ("0,500", None),
    ],
)
def test_a_budget_is_echoed_or_refused_as_ambiguous(answer, echo):
    world = planned("a", budget_usd=1)
    world.send(world.ending(world.turn_of("a"), cost=1.0))
    command = events.Answer("q1", answer)
    if echo is None:
        assert "ambiguous" in refusal(world, command)
        return
    assert consequences.of(world.state, command) == f"The budget is now {echo}."
    world.send(command)
    assert world.records(Attention)[-1].message.endswith(echo)


def test_long_waits_and_long_goals_read_well():
    world = planned("a")
    event = world.ending(world.turn_of("a"), failure="rate-limit")
    failure = event.result.outcome.failure
    event.result.outcome.failure = msgspec.structs.replace(failure, resets_at=world.now + 4500)
    world.send(event)
    (task,) = seen(world).report.tasks
    assert (task.why, task.uncounted_turns) == ("one is rate-limited for 1h 15m", 0)
    assert [shortened(text, 12) for text in ("Add a CSV exporter", "Short", "字" * 20)] == [
        "Add a CSV…",
        "Short",
        "字" * 11 + "…",
    ]


def test_markdown_has_no_markup_no_image_and_only_plain_links():
    text = (
        "# Done\n<script>x</script> ![pic](https://example.com/a.png) [a](javascript:x)\n"
        "[b](/api/runs) [c](data:text/html,x) <https://example.com>\n\n3. `<b>`\n\n" + ">" * 500
    )

    def walk(nodes):
        for node in nodes:
            yield node
            yield from () if isinstance(node, str) else walk(node.children)

    nodes = list(walk(markdown.elements(text)))
    elements = [each for each in nodes if not isinstance(each, str)]
    assert {each.tag for each in elements} == {
        "h1",
        "p",
        "a",
        "br",
        "ol",
        "li",
        "code",
        "blockquote",
    }
    assert [each.attrs for each in elements if each.attrs] == [
        {"href": "https://example.com/a.png"},
        {"href": "https://example.com"},
        {"start": "3"},
    ]
    assert "<script>x</script> " in nodes
    assert markdown.elements("x" * 300_000) is None
