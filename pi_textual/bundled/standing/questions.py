"""Spots an answer that ends by asking the user something."""

import re

_READ = 4000
_CHOICE = r"\s*(?:[-*+•]|\(?\w{1,2}[.)]|\*\*\w{1,2}[.)])\s"
_ASKS = r"[?？؟][*_\"'”’)」\s]*$"
_SENTENCE_END = r"(?<=[.!?])[*_\"'”’)]*\s+|(?<=[。？！])"
# What may follow a question without answering it.
_INVITES = r"(?i)\(|\W*(?:let me know|tell me|just |please |say |reply |if |otherwise|once you|i(?: can|['’]ll| will) )"


def closing_question(answer: str) -> str | None:
    """The question. A list of choices may follow it, or a sentence such as "Let me know." Code asks nothing."""
    if answer.rstrip().endswith("```"):
        return None
    lines = [line for line in answer[-_READ:].splitlines() if line.strip()]
    for line in reversed(lines):
        if line.startswith("#") and line is not lines[-1]:  # a heading, which what follows answers
            return None
        for sentence in reversed(re.split(_SENTENCE_END, line)):
            if re.search(_ASKS, sentence):
                return sentence.strip(" *_")
            if sentence.strip() and not (re.match(_CHOICE, line) or re.match(_INVITES, sentence)):
                return None
    return None
