"""One agent alone against Baton, judged by tests that neither has seen. See docs/outcomes.md."""
