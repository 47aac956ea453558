"""The engine: it feeds events to the rules, saves each step, and carries out the effects."""
