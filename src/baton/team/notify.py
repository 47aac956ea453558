"""The user's `notify` command, run when the run ends or needs a person."""

import os
import signal
import subprocess
import tempfile

import msgspec

from baton.model.state import State
from baton.secrets import redact
from baton.team.ledger import Ledger
from baton.team.reader import Reader
from baton.team.watcher import Watcher
from baton.views import report, result, review, words
from baton.views.summary import summary

_SECONDS = 30


class _Told(msgspec.Struct):
    questions: int = 0
    finished_at: float | None = None
    andon_at: float | None = None


def _news(state: State) -> _Told:
    run = state.run
    andon = run.raised_andon
    return _Told(run.questions, run.finished_at, andon.raised_at if andon else None)


class Notifier(Watcher):
    name = "notify"

    def mark(self) -> object:
        return _news(self.live), self.live.run.config.notify

    def look(self, reader: Reader) -> float:
        state = reader.state(now=True)
        ledger = Ledger(self.home.path / "notify.json", _Told)
        event, command = _event(state, ledger.data), state.run.config.notify
        if (
            event
            and command
            and (problem := self._call(command, self._payload(reader, state, event)))
        ):
            self.remark(f"The `notify` command {problem}")
        ledger.data = _news(state)
        ledger.save()
        return 3600.0

    def _payload(self, reader: Reader, state: State, event: str) -> bytes:
        found = report.of_run(state, live=True, workspace=str(self.home.workspace(state.run)))
        [found.result] = result.locate(self.repo, [result.stored(state)])
        headline = "needs you" if event == "question" else words.headline(found)
        payload = {
            "event": event,
            "slug": found.slug,
            "status": found.status,
            "text": f"{found.slug}: {headline}",
            "summary": summary(review.brief(state, reader.store, found)),
            "inbox": found.inbox,
            "andon": found.andon,
            "branch": found.branch,
            "workspace": found.workspace,
            "costUsd": found.cost_usd,
            "costEstimated": found.cost_estimated,
        }
        return redact(msgspec.json.encode(payload).decode()).encode() + b"\n"

    def _call(self, command: str, payload: bytes) -> str | None:
        """Run the command and return any error. Output goes to a file, which cannot block."""
        with (
            tempfile.TemporaryFile() as output,
            subprocess.Popen(
                ["/bin/sh", "-c", command],
                cwd=self.repo.worktree,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process,
        ):
            try:
                process.communicate(payload, timeout=_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return f"did not finish in {_SECONDS} s."
            output.seek(0)
            said = output.read(4000).decode(errors="replace")
        return f"failed with exit code {process.returncode}. {said}" if process.returncode else None


def _event(state: State, told: _Told) -> str | None:
    news, status = _news(state), state.run.status
    asked = any(int(each.id[1:]) > told.questions for each in state.inbox.values())
    if news.finished_at not in (None, told.finished_at):
        return status
    if asked:
        return "question"
    return "andon" if news.andon_at not in (None, told.andon_at) else None
