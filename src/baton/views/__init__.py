"""Views of a run: reports for the fronts, and the files in its workspace."""
