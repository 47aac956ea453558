"""Keeping an engine running after the command that started it has exited."""
