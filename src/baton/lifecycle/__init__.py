"""The life of a run: making it, giving it an engine, and cleaning up after it."""
