"""A real Gitea on loopback, offline and with SQLite, and the people who use it.

They are those of tests/team/fake_github.py, and do the same things under the same names.
"""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from itertools import chain, count, takewhile

import httpx

from tests.harness import eventually
from tests.real.agents import program

PASSWORD = "open-4242-sesame"
# What the manual says that a token needs.
SCOPES = ["write:repository", "write:issue", "read:user"]
EVENTS = {"comment": "COMMENT", "approve": "APPROVED", "reject": "REQUEST_CHANGES"}
SETTINGS = """
WORK_PATH = {folder}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
; Small pages, so that listings have several.
MAX_RESPONSE_ITEMS = 3
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[oauth2]
ENABLED = false
[log]
LEVEL = Error
"""


class GiteaServer:
    def __init__(self, folder, url):
        self.folder, self.url, self.names = folder, url, count(1)
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=60, trust_env=False)

    def call(self, user, method, path, /, **body):
        answer = self.http.request(method, path, json=body or None, auth=(user, PASSWORD))
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def token(self, user):
        name = f"token-{next(self.names)}"
        return self.call(user, "POST", f"/users/{user}/tokens", name=name, scopes=SCOPES)["sha1"]

    def is_up(self):
        with suppress(httpx.HTTPError):
            return self.http.get("/version").is_success


@contextmanager
def running_gitea(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "app.ini").write_text(SETTINGS.format(folder=folder, port=port))
    command = [program("gitea"), "--config", folder / "app.ini"]
    server = GiteaServer(folder, f"http://127.0.0.1:{port}")
    with (folder / "web.log").open("wb") as log, server.http:
        env = {"HOME": str(folder), "PATH": os.environ["PATH"]}
        options = {"cwd": folder, "env": env, "stdout": log, "stderr": log}
        with subprocess.Popen([*command, "web"], **options) as web:
            try:
                eventually(lambda: web.poll() is not None or server.is_up(), "Gitea")
                assert web.poll() is None, (folder / "web.log").read_text()
                admin = [
                    "--username=keeper",
                    "--email=keeper@example.com",
                    f"--password={PASSWORD}",
                ]
                subprocess.run([*command, "admin", "user", "create", "--admin", *admin], **options)
                for name in ("dana", "wren", "sam"):
                    user = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
                    server.call(
                        "keeper", "POST", "/admin/users", **user, must_change_password=False
                    )
                yield server
            finally:
                web.kill()


class GiteaRepository:
    """A new repository of dana's, which becomes the scratch's origin."""

    def __init__(self, server, scratch):
        self.server, self._scratch = server, scratch
        name = f"shop-{next(server.names)}"
        self.repository, token = f"dana/{name}", server.token("dana")
        self.bare = server.folder / "data/gitea-repositories" / f"{self.repository}.git"
        server.call("dana", "POST", "/user/repos", name=name)
        self.call("dana", "PUT", "/collaborators/wren", permission="write")
        scratch.git("remote", "add", "origin", f"{server.url}/{self.repository}.git")
        header = f"Authorization: Bearer {server.token('dana')}"
        scratch.git("config", "--global", f"http.{server.url}.extraHeader", header)
        scratch.git("push", "-q", "origin", "main")
        eventually(lambda: not self.call("dana", "GET", "")["empty"], "Gitea to see the push")
        scratch.env |= {"GITEA_URL": server.url, "GITEA_TOKEN": token}

    def call(self, user, method, path, /, **body):
        return self.server.call(user, method, f"/repos/{self.repository}{path}", **body)

    def git(self, *args):
        return self._scratch.git(*args, cwd=self.bare, check=False)

    def tip(self, branch):
        return self.git("rev-parse", "-q", "--verify", f"refs/heads/{branch}")

    @property
    def pulls(self):
        """Oldest first, with their branches by name."""
        pages = (
            self.call("dana", "GET", f"/pulls?state=all&sort=oldest&page={n}") for n in count(1)
        )
        found = chain.from_iterable(takewhile(bool, pages))
        return [p | {"head": p["head"]["label"], "base": p["base"]["label"]} for p in found]

    def open_issue(self, title, body="", by="sam"):
        return self.call(by, "POST", "/issues", title=title, body=body)["number"]

    def _label(self, name):
        known = {each["name"]: each for each in self.call("dana", "GET", "/labels")}
        made = known.get(name) or self.call("dana", "POST", "/labels", name=name, color="#336699")
        return made["id"]

    def label(self, number, name, by="dana"):
        self.call(by, "POST", f"/issues/{number}/labels", labels=[self._label(name)])

    def unlabel(self, number, name, by="dana"):
        self.call(by, "DELETE", f"/issues/{number}/labels/{self._label(name)}")

    def edit(self, number, by="sam", **text):
        self.call(by, "PATCH", f"/issues/{number}", **text)

    def say(self, number, text, by="dana"):
        return self.call(by, "POST", f"/issues/{number}/comments", body=text)["id"]

    def edit_comment(self, number, comment, text):
        self.call("keeper", "PATCH", f"/issues/comments/{comment}", body=text)

    def review(self, number, text="", lines=(), by="wren", verdict="comment"):
        comments = [{"path": p, "new_position": line, "body": said} for p, line, said in lines]
        review = {"event": EVENTS.get(verdict, "PENDING"), "body": text, "comments": comments}
        return self.call(by, "POST", f"/pulls/{number}/reviews", **review)["id"]

    def dismiss(self, number, review):
        self.call("dana", "POST", f"/pulls/{number}/reviews/{review}/dismissals", message="No")

    def report(self, commit, name, state, description=""):
        status = {"context": name, "state": state, "description": description}
        self.call("dana", "POST", f"/statuses/{commit}", **status)

    def fail_next_job(self, log):
        """As a runner of Gitea Actions, report that the next job has printed this and failed."""
        token = self.call("dana", "POST", "/actions/runners/registration-token")["token"]

        def post(verb, headers=None, **body):
            url = f"{self.server.url}/api/actions/runner.v1.RunnerService/{verb}"
            return self.server.http.post(url, json=body, headers=headers).raise_for_status().json()

        runner = post("Register", name="box", token=token, labels=["box"])["runner"]
        who = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        job, now = eventually(lambda: post("FetchTask", who).get("task"))["id"], datetime.now(UTC)
        rows = [{"time": now.isoformat(), "content": log}]
        post("UpdateLog", who, taskId=job, rows=rows, noMore=True)
        state = {"id": job, "result": "RESULT_FAILURE", "stoppedAt": now.isoformat()}
        post("UpdateTask", who, state=state)

    def shut(self, number):
        self.call("dana", "PATCH", f"/issues/{number}", state="closed")

    def merge(self, number):
        self.edit(number, by="dana", title="Ready")

        def merged():
            # It refuses while it works out whether the branches conflict.
            with suppress(AssertionError):
                return not self.call("dana", "POST", f"/pulls/{number}/merge", Do="merge")

        eventually(merged, "the merge")

    def said(self, number):
        return [each["body"] for each in self.call("dana", "GET", f"/issues/{number}/comments")]
