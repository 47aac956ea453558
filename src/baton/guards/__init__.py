"""Finds what a change does to the project's tests, and to the way that it is checked.

There are two ideas. Tests are hardly read: `restore` puts the old ones back, so that the
check itself can say whether they still pass. Every other file that defines the check is boiled
down to the part that does so, and that part may only grow. `reach` finds the scripts and targets
that the commands run, `steps` and `build_files` read them, and `settings` reads the rest.

This stops shortcuts, and not an adversary. Its limits:

- Tests and settings are known by their paths. Of tests inside source files, only Rust's modules
  are seen. Doctests are not, nor is a comment that silences a linter or code that detects a test.
- Nothing is run, so a script is not followed through a computed name, a glob or a symbolic link.
- A script may gain any step that is not a known way to hide a failure.
- Compiler options and dependencies are free to change, though they can affect a check.
"""

from baton.guards.verdict import GuardedChanges, examine

__all__ = ["GuardedChanges", "examine"]
