"""The servers that host repositories. This module is light."""

import os


def token() -> str:
    return (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
