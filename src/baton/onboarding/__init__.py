"""Getting a repository ready for its first run, and finding out what is wrong with it."""
