"""The dashboard: a JSON API over the Python one, and the static page that uses it."""
