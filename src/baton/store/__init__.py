"""Where a run is kept: its folder, its SQLite file, and its mailbox."""
