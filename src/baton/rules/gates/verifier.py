"""No verifier of this very commit has found that it falls short."""

from collections.abc import Iterator

from baton.model.state import State
from baton.model.task import Task
from baton.rules.gates.finding import GateFinding, Verdicts
from baton.rules.holds import objects


def judge(state: State, task: Task, verdicts: Verdicts) -> Iterator[GateFinding]:
    for each in sorted(verdicts.verifiers, key=objects, reverse=True):
        name, part = each.spec.name, each.as_verifier
        if each.overruled:
            yield GateFinding("overruled", each.overruled, name)
        elif each.phase != "judged" or part.subject != task.commit:
            yield GateFinding("not run", subject=name)
        elif objects(each):
            fault = (
                "should not change those tests"
                if part.judges_tests_of
                else "does not meet its goal"
            )
            text = f"The verifier {name} found that it {fault}."
            yield GateFinding("failed", text, name, reply=each.reply.turn_id)
        else:
            said = "its changes to tests are accepted" if part.judges_tests_of else part.verdict
            yield GateFinding("passed", subject=f"{name}: {said}")
