"""Recognising a project's tests. Each kind is a function from `Clues` to a `Suite`, or None."""
