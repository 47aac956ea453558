"""Bytes to types and back: plans, boards, configuration, state and agent replies."""
