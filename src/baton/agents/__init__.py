"""One small driver for each kind of agent."""
