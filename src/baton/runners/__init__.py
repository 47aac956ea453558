"""Where and how an attempt runs."""
