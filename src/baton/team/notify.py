"""Notifying the user when the run ends or needs a person."""

import msgspec

from baton.model.state import State
from baton.store.ledger import Ledger
from baton.team import notify_command
from baton.team.reader import Reader
from baton.team.watcher import Watcher
from baton.views import report, result, review, words
from baton.views.summary import summary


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
        if event and command:
            notice = self._notice(reader, state, event)
            if problem := notify_command.run(command, self.repo.worktree, notice):
                self.remark(problem)
        ledger.data = _news(state)
        ledger.save()
        return 3600.0

    def _notice(self, reader: Reader, state: State, event: str) -> notify_command.Notification:
        found = report.of_run(state, live=True, workspace=str(self.home.workspace(state.run)))
        [found.result] = result.locate(self.repo, [result.stored(state)])
        headline = "needs you" if event == "question" else words.headline(found)
        return notify_command.Notification(
            event=event,
            slug=found.slug,
            status=found.status,
            text=f"{found.slug}: {headline}",
            summary=summary(review.brief(state, reader.store, found)),
            inbox=found.inbox,
            andon=found.andon,
            branch=found.branch,
            workspace=found.workspace,
            cost_usd=found.cost_usd,
            cost_estimated=found.cost_estimated,
        )


def _event(state: State, told: _Told) -> str | None:
    news, status = _news(state), state.run.status
    asked = any(int(each.id[1:]) > told.questions for each in state.inbox.values())
    if news.finished_at not in (None, told.finished_at):
        return status
    if asked:
        return "question"
    return "andon" if news.andon_at not in (None, told.andon_at) else None
