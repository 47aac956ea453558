"""Any program: the prompt on stdin, the final message on stdout."""

from os import EX_TEMPFAIL

from baton.agents.driver import Driver
from baton.agents.failures import classify, crashed
from baton.model.agent import Outcome


class CommandDriver(Driver):
    kind = "command"
    needs_command = True
    plain = True

    def command(self) -> list[str]:
        return [*self.request.agent.command, *self.request.agent.args]

    def environment(self) -> dict[str, str]:
        return {"BATON_MODEL": self.model or ""}

    def outcome(self, exit_code: int, stderr: str) -> Outcome:
        if exit_code == EX_TEMPFAIL:
            return Outcome(failure=classify(stderr or "the agent exited 75", mode="rate-limit"))
        return Outcome(failure=crashed(exit_code, stderr) if exit_code else None)
