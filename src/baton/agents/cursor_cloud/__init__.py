"""Cursor's cloud agents: turns go over REST, and code travels through the repository's remote."""
