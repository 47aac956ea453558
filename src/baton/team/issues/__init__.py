"""Issues: reading one for agents, taking a labelled one, and speaking on it."""
