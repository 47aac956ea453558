"""Publish the skill to ClawHub with the `clawhub` program, and record what came of it.

Exits 0 only if ClawHub says `published`, 75 if it is worth coming back later, and 1 otherwise.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_state_path

from baton.skill import SOURCE

# `clawhub` sleeps through two rate limits by itself.
_TIMEOUT = 900


@dataclass(frozen=True)
class Cause:
    name: str
    advice: str
    # Seconds until it is worth coming back. None: only after something has been changed.
    wait: int | None = None


PUBLISHED = Cause("published", "Nothing more to do.")
PENDING = Cause(
    "pending",
    "It was accepted, but is not known to be public. Do not send it again: "
    "look with `clawhub inspect`.",
    600,
)
RATE_LIMIT = Cause("rate-limit", "The login is good. Run this again after the retry time.", 3600)
UNAVAILABLE = Cause(
    "unavailable", "See with `clawhub inspect` whether it arrived. If not, run this again.", 300
)
UNKNOWN = Cause("unknown", "Read the message. Nothing is known to be published.")

_BY_STATUS = {"published": PUBLISHED, "pending-publication": PENDING, "submitted": PENDING}
# Every failure exits 1, so the message is all that tells them apart. The first match decides.
_BY_MESSAGE = {
    r"GitHub API rate limit": Cause(
        "github-rate-limit",
        "ClawHub's own GitHub quota is spent. The login is good. Run this again later.",
        3600,
    ),
    r"rate limit|too many requests|HTTP 429": RATE_LIMIT,
    r"not logged in|unauthorized|authentication failed": Cause(
        "login", "Run `clawhub login`, then this again."
    ),
    r"permission denied|forbidden|GitHub account|only the owner|slug is": Cause(
        "account", "The login is good, but this account may not publish the skill."
    ),
    r"version\b.*already exists|valid semver": Cause("version", "Choose another --version."),
    r"skill content|SKILL\.md|too thin|template": Cause(
        "rejected", "Change the skill as the message says. Waiting will not help."
    ),
    r"fetch failed|timed out|HTTP 5\d\d|server error|unavailable|transient": UNAVAILABLE,
}


def judge(code: int, stdout: str, stderr: str) -> tuple[Cause, str]:
    """The cause, and ClawHub's own words. An exit code of 0 proves nothing."""
    if code:
        causes = (cause for sign, cause in _BY_MESSAGE.items() if re.search(sign, stderr, re.I))
        return next(causes, UNKNOWN), stderr.strip()
    try:
        status = str(json.loads(stdout)["status"])
    except (ValueError, LookupError, TypeError):
        return UNKNOWN, stdout.strip()
    return _BY_STATUS.get(status, UNKNOWN), f"status: {status}"


def delay(cause: Cause, message: str) -> int | None:
    """Any error may end in "reset in 40s", but that is only ever about the rate of requests."""
    # A limit on new skills names its own period, which is longer than the one for requests.
    if cause is RATE_LIMIT and (period := re.search(r"per (hour|day|24 hours)", message)):
        return 3600 if period[1] == "hour" else 86400
    if cause is RATE_LIMIT:
        for sign in (r"retry in (\d+)s", r"reset in (\d+)s"):
            if told := re.search(sign, message):
                return int(told[1])
    return cause.wait


def publish(options: argparse.Namespace) -> tuple[Cause, str]:
    argv = ["clawhub", "--no-input"]
    argv += [f"--registry={options.registry}"] if options.registry else []
    argv += ["skill", "publish", str(SOURCE), "--version", options.version, "--json"]
    argv += [f"--changelog={options.changelog}"] if options.changelog else []
    try:
        done = subprocess.run(
            argv,
            env={**os.environ, "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT,
        )
    except FileNotFoundError as error:
        return Cause("setup", "Install it: npm install --global clawhub"), str(error)
    except subprocess.TimeoutExpired as error:
        return UNAVAILABLE, str(error)
    return judge(done.returncode, done.stdout, done.stderr)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--accept-mit-0",
        action="store_true",
        required=True,
        help="ClawHub puts what it publishes under the MIT-0 licence, and `clawhub` does not ask",
    )
    parser.add_argument("--version", default=version("baton-orchestrator"), help="default: Baton's")
    parser.add_argument("--changelog", help="what is new in this version")
    parser.add_argument("--registry", help="another registry's URL")
    parser.add_argument(
        "--record",
        type=Path,
        default=user_state_path("baton") / "clawhub.jsonl",
        help="the file that each outcome is added to (default: %(default)s)",
    )
    return parser.parse_args()


def main() -> int:
    options = parse()
    options.record.parent.mkdir(parents=True, exist_ok=True)
    # Opened first, so that nothing is published that cannot be recorded.
    with options.record.open("a", encoding="utf-8") as record:
        cause, message = publish(options)
        now, wait = datetime.now(UTC).replace(microsecond=0), delay(cause, message)
        entry = {
            "at": now.isoformat(),
            "version": options.version,
            "outcome": cause.name,
            "message": message,
            "advice": cause.advice,
            "retry_at": None if wait is None else (now + timedelta(seconds=wait)).isoformat(),
        }
        record.write(json.dumps(entry) + "\n")
    print(json.dumps(entry, indent=2))
    return 0 if cause is PUBLISHED else 1 if wait is None else os.EX_TEMPFAIL


if __name__ == "__main__":
    sys.exit(main())
