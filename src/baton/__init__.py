"""Baton: one goal in, one checked git branch out."""
