"""The typed Python API. Every front is a thin layer over `Project` and `Run`."""
