"""Pull requests on GitHub, and what CI says about them. This module is light."""

import os


def token() -> str:
    return (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
