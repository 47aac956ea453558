"""`baton demo`: a sample repository, and scripted agents to take it through a real run.

sample.toml has the repository's files. tree.toml and lines.toml are the scripts that agent.py
plays. Only the agents are scripted: the engine, git and the checks are the ones every run uses.
"""
