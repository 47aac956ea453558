"""Lending this machine to runs that are driven elsewhere."""

from baton.temporal_host.worker import Worker

__all__ = ["Worker"]
