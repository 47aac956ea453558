"""Running the project's check so that each of its tests has a result."""
