"""A restaurant's booking bot. It keeps no state: it reads what it needs from the conversation."""

import re

_DETAILS = {
    "day": (r"\b((?:mon|tues|wednes|thurs|fri|satur|sun)day)\b", "For which day?"),
    "time": (r"\b(\d{1,2}(?::\d\d)? ?[ap]m)\b", "At what time?"),
    "guests": (r"\b(\d+) (?:people|guests|of us)\b", "For how many people?"),
}


def reply(messages):
    """`messages` is the conversation so far. Of each detail, the last mention counts."""
    said = " ".join(message["content"] for message in messages if message["role"] == "user")
    booking = {}
    for detail, (pattern, question) in _DETAILS.items():
        if not (mentions := re.findall(pattern, said, re.IGNORECASE)):
            return question
        booking[detail] = mentions[-1]
    return "Booked: a table for {guests} on {day} at {time}.".format(**booking)
