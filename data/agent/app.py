"""A scripted agent that books a table. It tries a failed tool again, and saves each finished step.

Take out its `_saved` steps, and the suite catches it booking twice after an interruption.
"""

import re

from eval_pipeline import trace

_SEATS = {"Friday": 6, "Saturday": 2, "Sunday": 8}
_TRIES = 2
_saved = {}  # A real agent would keep this in a database.


@trace(span_type="TOOL")
def free_seats(day):
    return _SEATS.get(day, 0)


@trace(span_type="TOOL")
def book_table(name, day, guests):
    return f"{day[:3]}-{name}".upper()


@trace(span_type="TOOL")
def send_confirmation(booking):
    return "sent"


def _step(steps, tool, **arguments):
    tries = 0
    while tool not in steps:
        tries += 1
        try:
            steps[tool] = tool(**arguments)
        except TimeoutError:
            if tries == _TRIES:
                raise
    return steps[tool]


def _book(steps, name, day, guests):
    if _step(steps, free_seats, day=day) < guests:
        return f"Sorry, we have no table for {guests} on {day}."
    booking = _step(steps, book_table, name=name, day=day, guests=guests)
    _step(steps, send_confirmation, booking=booking)
    return f"Your table for {guests} on {day} is booked, as {booking}."


@trace(span_type="AGENT")
def agent(name, request):
    guests, day = re.search(r"\d+", request), re.search(r"[A-Z]\w+day", request)
    if not (guests and day):
        return "For how many guests, and on which day?"
    answer = _book(_saved.setdefault((name, request), {}), name, day[0], int(guests[0]))
    del _saved[name, request]
    return answer
