"""Reading the workspaces that the orchestrate plugin left, and carrying on from them."""
