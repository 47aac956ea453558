"""Baton's rules: what happens next, given a state and an event. No I/O and no clock.

Read them in this order:

    transitions.py    the phases of tasks and lines, and every move between them
    step.py           one step: take an event, let the state settle, fill the free slots
    gates/            the table of gates, with one file for each
    gating.py         taking a commit through that table, and repairs.py for when it fails
    landing.py        the queue that moves a result branch
    promises.py       the proof that nothing is dropped

The other files each hold the rules for one role, event or command.
"""
