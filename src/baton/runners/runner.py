"""What the engine needs of whatever runs its jobs."""

from typing import Protocol

from baton.model.jobs import Job, Result, TurnJob


class Runner(Protocol):
    """Runs jobs. Its methods are called from many threads, and again after a restart."""

    def find_host(self, job: TurnJob) -> list[str] | None:
        """Wait until a host has a slot for the turn, and start nothing.

        Returns the jobs that have lately ended there, or None if it is stopped or withdrawn.
        """

    def run(self, job: Job) -> Result:
        """Start the job unless it has been started before, and wait for its result.

        When this returns, the result's commit is in the engine's repository, on the job's branch.
        """

    def stop(self, job_id: str) -> None:
        """Ask a job to end, whether or not it has begun. Its `run` then returns."""

    def withdraw(self, job_id: str) -> None:
        """Take a turn back if it is still waiting for somewhere to run. One that runs goes on."""

    def close(self) -> None:
        """Let go. Jobs in flight carry on."""
