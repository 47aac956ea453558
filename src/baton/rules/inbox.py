"""Questions for a person. Only a planner may have several open of one kind and subject."""

from baton.model.run import Line, Question, QuestionKind
from baton.model.state import State


def gist(text: str, *, most: int = 1) -> str:
    """The first line of a longer account, with the first items of a list that it introduces."""
    first, *rest = text.split("\n", most + 2)
    items = [line[2:] for line in rest[: most + 1] if line.startswith("- ")]
    if first.endswith(":") and items:
        return f"{first} {', '.join(items[:most])}{' and more' if len(items) > most else ''}"
    return first


def ask(state: State, kind: QuestionKind, subject: str, text: str) -> None:
    if asked(state, kind, subject):
        return
    state.run.questions += 1
    question = Question(f"q{state.run.questions}", kind, subject, text, state.now)
    state.inbox.put(_key(question), question)
    state.attention(f"inbox {question.id}: {gist(text)}")


def reword(state: State, question: Question, text: str) -> None:
    if question.text != text:
        question.text = text
        state.inbox.put(_key(question), question)


def _key(question: Question) -> str:
    return question.id if question.kind == "planner" else f"{question.kind}:{question.subject}"


def close(state: State, question: Question) -> None:
    state.inbox.remove(_key(question))


def close_all(state: State) -> None:
    for question in list(state.inbox.values()):
        close(state, question)


def with_id(state: State, question_id: str) -> Question | None:
    return next((each for each in state.inbox.values() if each.id == question_id), None)


def asked(state: State, kind: QuestionKind, subject: str) -> Question | None:
    return state.inbox.get(f"{kind}:{subject}")


def withdraw(state: State, kind: QuestionKind, subject: str) -> None:
    state.inbox.remove(f"{kind}:{subject}")


def of_kind(state: State, kind: QuestionKind) -> list[Question]:
    return [question for question in state.inbox.values() if question.kind == kind]


def from_planner(state: State, key: str) -> list[Question]:
    return [each for each in of_kind(state, "planner") if each.subject == key]


def of_line(state: State, line: Line) -> Question | None:
    """The open question that holds the line, or its round."""
    own = asked(state, "line", line.name)
    if own or line.phase != "round":
        return own
    about_tasks = (q for q in state.inbox.values() if q.kind in ("decision", "planner"))
    return next((q for q in about_tasks if f"{q.subject}/".startswith(f"{line.task}/")), None)
