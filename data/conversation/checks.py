"""Scorers that take a `session` see a whole conversation, turn by turn."""


def books_what_was_asked(session, expectations) -> bool:
    return expectations["expected_booking"] in session[-1].outputs


def never_asks_twice(session) -> bool:
    questions = [turn.outputs for turn in session if turn.outputs.endswith("?")]
    return len(questions) == len(set(questions))
