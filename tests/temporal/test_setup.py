"""A set-up that cannot work is refused before anything starts."""

import asyncio
import ssl
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest

from tests.harness import task
from tests.real.agents import program
from tests.temporal.fleet import Server, free_port


def refusal(scratch, *, worker=True):
    """What `run` says, which `worker` must say too."""
    scratch.plan(task("a"))
    said = scratch.run(code=2).stderr
    assert not (scratch.repo / ".git/baton/job/store.db").exists()
    assert (
        not worker or scratch.baton("worker", code=2).stderr.split(":")[:2] == said.split(":")[:2]
    )
    return said


def test_a_missing_remote_or_server_is_named(scratch):
    address = f"127.0.0.1:{free_port()}"
    scratch.configure(temporal={"address": address})
    assert "git remote add origin" in refusal(scratch)
    scratch.git("remote", "add", "origin", "../remote.git")
    assert "origin cannot be pushed to" in refusal(scratch, worker=False)
    scratch.git("init", "-q", "--bare", "../remote.git")
    assert f"server at {address} cannot be used" in refusal(scratch)
    scratch.configure(temporal={"address": address, "tls_ca": "absent.pem"})
    assert "`tls_ca` in [temporal] cannot be read" in refusal(scratch, worker=False)
    scratch.configure(temporal={"address": address, "api_key": "secret"})
    assert "api_key" in refusal(scratch, worker=False)


def test_without_the_extra_only_a_run_on_temporal_is_refused(scratch):
    def without_temporalio(*args):
        program = "import sys; sys.modules['temporalio'] = None; import baton.cli as c; c.main()"
        argv = [sys.executable, "-c", program, *args]
        return subprocess.run(argv, cwd=scratch.repo, env=scratch.env, capture_output=True)

    scratch.plan(task("a"))
    assert without_temporalio("run", "job").returncode == 0
    scratch.configure(temporal={"address": f"127.0.0.1:{free_port()}"})
    scratch.plan(task("a"), slug="other")
    for command in (("run", "other"), ("worker",)):
        done = without_temporalio(*command)
        assert done.returncode == 2 and b"again with [temporal]" in done.stderr


def test_a_worker_refuses_what_it_cannot_serve(scratch):
    assert "needs a [temporal] table" in scratch.baton("worker", code=2).stderr
    assert scratch.json("worker", "--drain") == {"drained": False}
    scratch.configure(temporal={"address": f"127.0.0.1:{free_port()}"})
    scratch.git("remote", "add", "origin", ".")
    assert "cannot name a host" in scratch.baton("worker", "--name", "a/b", code=2).stderr
    assert "codex is not on PATH" in scratch.baton("worker", "--agent", "codex", code=2).stderr


@pytest.mark.real
def test_a_server_that_cannot_run_the_jobs_says_why(scratch, fleet):
    fleet.configure({"namespace": "absent"})
    assert "has no namespace absent" in refusal(scratch, worker=False)
    with Server(program("temporal"), scratch.root / "old", standalone=False) as old:
        fleet.configure({"address": old.address})
        assert "activity.enableStandalone=true" in refusal(scratch, worker=False)


@pytest.mark.real
def test_a_host_with_another_repository_says_so(scratch, fleet):
    host = fleet.host("stranger")
    scratch.git("clone", "-q", "--bare", ".", str(scratch.root / "other.git"))
    host.git("remote", "set-url", "origin", str(scratch.root / "other.git"))
    host.start()
    scratch.plan(task("a"))
    scratch.run(code=1)
    assert "must be clones of one repository" in scratch.baton("inbox", "job").stdout


class TlsFront:
    """Mutual TLS on loopback, in front of a server that has none."""

    def __init__(self, folder, behind):
        self.cert, self.key = str(folder / "cert.pem"), str(folder / "key.pem")
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        names = "-subj /CN=temporal.test -addext subjectAltName=DNS:temporal.test"
        leaf = "-addext basicConstraints=critical,CA:FALSE"
        files = ["-out", self.cert, "-keyout", self.key]
        argv = [*request.split(), *names.split(), *leaf.split(), *files]
        subprocess.run(argv, check=True, capture_output=True)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.cert)
        context.load_cert_chain(self.cert, self.key)
        context.verify_mode = ssl.CERT_REQUIRED
        context.set_alpn_protocols(["h2"])
        self._behind, self._loop = behind, asyncio.new_event_loop()
        listening = asyncio.start_server(self._relay, "127.0.0.1", 0, ssl=context)
        self._server = self._loop.run_until_complete(listening)
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    async def _relay(self, reader, writer):
        async def copy(source, sink):
            with closing(sink), suppress(OSError):
                while chunk := await source.read(1 << 16):
                    sink.write(chunk)

        answers, requests = await asyncio.open_connection("127.0.0.1", self._behind)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)


@pytest.mark.real
def test_a_run_goes_over_mutual_tls(scratch, fleet):
    with closing(TlsFront(scratch.root, fleet.server.port)) as front:
        tls = {"address": front.address, "tls_ca": front.cert, "tls_server_name": "temporal.test"}
        fleet.configure(tls)
        assert "cannot be used" in refusal(scratch, worker=False)
        fleet.configure(tls | {"tls_cert": front.cert, "tls_key": front.key})
        fleet.host("one").start()
        scratch.run()
    assert "a.txt" in scratch.files()


@pytest.mark.real
def test_an_api_key_is_not_sent_in_the_clear_unless_asked(scratch, fleet):
    scratch.env["TEMPORAL_API_KEY"] = "server-key"
    said = refusal(scratch, worker=False)
    assert "cannot be used" in said and "server-key" not in said
