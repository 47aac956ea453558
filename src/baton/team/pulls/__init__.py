"""A run's pull requests: opening them, and bringing back what CI and reviewers say."""
