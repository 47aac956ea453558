"""The key for Cursor's API."""

from collections.abc import Mapping

from baton.errors import BatonError

KEY_VARIABLE = "CURSOR_API_KEY"


def api_key(env: Mapping[str, str]) -> str:
    key = env.get(KEY_VARIABLE, "").strip()
    # An HTTP library would refuse any other character, and quote the key in its error.
    if not (key and key.isascii() and key.isprintable()):
        fault = "has characters that no key has" if key else "is not set"
        raise BatonError(f"{KEY_VARIABLE} {fault}: export a key from Cursor's dashboard.")
    return key
