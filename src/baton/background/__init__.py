"""The processes that Baton leaves running in the background."""
