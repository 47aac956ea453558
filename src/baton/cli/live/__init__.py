"""The live view of a run. `rows` says what to show, `frame` how it looks, `screen` draws it."""
