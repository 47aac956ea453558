"""The second promise, under `kill -9`. `make crash` runs the long campaign."""

import random
from collections import Counter

import pytest

from tests.crash.campaign import Episode, campaign, faults, kills

pytestmark = pytest.mark.timeout(600)
NONE = {"dropped": 0, "duplicated": 0, "lost bytes": 0, "over the limit": 0}


def test_100_kills_of_the_engine_during_trees(tmp_path):
    assert faults(campaign(tmp_path, 100, 1, ["engine"], ["tree"])) == NONE


def test_five_lines_complete_200_rounds_under_kills_with_no_nudge(scratch):
    tally = Counter()
    Episode(scratch, random.Random(2), ["engine"], tally, longest_life=1.0).lines(20)
    assert (tally["rounds"], faults(tally)) == (200, NONE)
    assert kills(tally) > 0


def test_kills_of_engines_supervisors_and_agents(tmp_path):
    tally = campaign(tmp_path, 40, 3, ["engine", "supervisor", "agent"], ["tree", "lines"])
    assert faults(tally) == NONE


def test_kills_lose_no_feedback_and_repeat_none(tmp_path):
    assert faults(campaign(tmp_path, 1, 4, ["engine"], ["revisions"])) == NONE
