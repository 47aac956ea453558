"""The machine that `baton worker` lends to runs. The engine's side is in `runners/temporal`."""
