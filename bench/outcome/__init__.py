"""One agent alone against Baton, judged by tests that neither has seen. See docs/outcomes.md.

A case is a TOML file with the keys in `case.py`, and a path to your own works in place of a name.
Each side gets a repository of one commit, and an environment without the library. The lone agent
gets the goal as one prompt, with no planner, no gates and no sandbox of Baton's.

With the `external` agent someone else takes the turns, so each side goes step by step:

1. `prepare CASE FOLDER --agent external` makes `repo`, `goal.md` and `prompt.md` in a new folder,
   and `base FOLDER` marks the starting commit.
2. For Baton's side, give the text of `goal.md` to `baton kickoff` in `repo`. For the lone agent,
   touch `started` in the folder, have it do `prompt.md` in `repo`, and touch `finished`.
3. `score FOLDER` measures the side, and lists the failures in `failed.txt`. Do that before you
   clean the run.
"""
