"""The base of every command."""

from msgspec import Struct


class Command(Struct, tag=True, omit_defaults=True):
    """A request from outside the engine. The rules may refuse it, and then change nothing."""
