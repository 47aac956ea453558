"""The queue under `kill -9`: every goal runs once, and never more than `max_runs` at a time."""

import random
from collections import Counter

from tests.crash.campaign import kills
from tests.crash.queue_episode import queue_episode


def test_random_kills_of_the_queue_and_its_engines(scratch):
    tally = Counter()
    queue_episode(scratch, random.Random(1), tally, goals=4, most_kills=8)
    assert (tally["dropped"], tally["duplicated"], tally["over the limit"]) == (0, 0, 0)
    assert (tally["attempts"], kills(tally) >= 3) == (4, True)
