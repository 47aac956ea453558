"""`baton ui` as a process, with a client for its API and a browser for its pages."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager

import httpx

from tests.harness import BATON
from tests.real.install import BIN

NO_CHROMIUM = "Install Chromium so that `chromium` is on PATH. On Debian, `make test-real` does."


class Dashboard:
    def __init__(self, scratch, *flags, env=None):
        self._log = scratch.root / "dashboard.log"
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [BATON, "ui", "--json", *(flags or ("--no-open", "--port", "0"))],
                cwd=scratch.repo,
                env=scratch.env | (env or {}),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.process.stdout:
            announced = self.process.stdout.readline()
        assert announced, self.stderr
        facts = json.loads(announced)
        self.link, self.port, self.token = facts["url"], facts["port"], facts["token"]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(
            base_url=self.origin,
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=120,
            trust_env=False,
            verify=False,  # plain HTTP, so loading certificates would only cost time
        )

    @property
    def stderr(self):
        return self._log.read_text()

    def get(self, path, /, status=200, **query):
        return self._json(self.http.get(f"/api/{path}", params=query), status)

    def post(self, path, status=200, **body):
        return self._json(self.http.post(f"/api/{path}", json=body), status)

    def _json(self, response, status):
        assert response.status_code == status, response.text
        return response.json()

    def tasks(self, slug="job"):
        return {each["key"]: each for each in self.get(f"runs/{slug}")["tasks"]}

    def stop(self):
        """Press Ctrl-C, and return the exit code."""
        self.process.send_signal(signal.SIGINT)
        code = self.process.wait()
        self.http.close()
        assert "Traceback" not in self.stderr, self.stderr
        return code


def find_chromium():
    found = (shutil.which("chromium"), shutil.which("chromium-browser"))
    return next(filter(None, [*found, shutil.which("chromium", path=BIN)]), None)


@contextmanager
def chromium():
    """A real browser that can resolve no name, and so reaches only 127.0.0.1."""
    from playwright.sync_api import sync_playwright

    program = find_chromium()
    assert program, NO_CHROMIUM
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        try:
            yield browser
        finally:
            browser.close()
