"""Baton's rules: what happens next, given a state and an event. No I/O and no clock.

A step has three parts, all in `step.py`. The event's handler changes the tasks that it is about.
Then the state settles: every task that was touched is looked at according to its phase, which may
touch others. Last, free slots are filled. Because settling looks at how things stand, and not at
what happened, no order of events can leave a task waiting for a signal that has already gone by.

    pending -> queued -> running -> gating -> verifying -> landing -> done
                  ^         |          |          |           |
                  +---------+----------+----------+-----------+  retry or repair, else stuck

A planner goes from running to asleep and back to queued. A verifier goes from running to judged.
"""
