"""Spots an answer that ends by asking the user something."""

import re
from collections.abc import Iterator

_READ = 4000
# An item of a list, a row of a table, what is indented below either, or a label such as `**Option A:**`.
_CHOICE = r"\s{2}|\t|\s*\||\s*(?:[-*+•]|\W{0,3}\w{1,2}[.)]\**)\s|\*\*[^*?]{1,40}(?::\*\*|\*\*:)"
_HEADING = r"#|\*\*[^*]+\*\*\s*$"
_ASKS = r"[?？؟][^\w`]{0,8}$"
_SENTENCE_END = r"(?<=[.!?])[*_\"'”’)]{0,4}\s+(?=\W{0,3}\w)|(?<=[。？！])"
# The rest knows English alone. A question of this kind is no rhetorical one, whatever follows it.
_TO_THE_USER = r"(?i)\b(?:you|your|(?:shall|should|may|can|do) (?:i|we)|want me)\b"
# What may follow a question without answering it.
_INVITES = (
    r"(?i)\(|\W{0,3}(?:let me know|tell me|just|please|say|reply|if|otherwise|once you|my recommendation"
    r"|i(?: can|['’]ll| will| recommend| suggest| lean|['’]d| would))\b"
)


def closing_question(answer: str) -> str | None:
    """The line that asks. Choices may follow it, a block of code, or a sentence such as "Let me know."."""
    for place, line in enumerate(_last_lines(answer)):
        sentences = [each for each in re.split(_SENTENCE_END, line) if each.strip()]
        last_asking = max((at for at, each in enumerate(sentences) if re.search(_ASKS, each)), default=-1)
        remarks = [each for each in sentences[last_asking + 1 :] if not re.match(_INVITES, each)]
        if last_asking >= 0:
            is_direct = re.search(_TO_THE_USER, sentences[last_asking])
            is_answered = remarks or (place and re.match(_HEADING, line))
            if not is_answered or (is_direct and len(remarks) <= 2):
                return line.strip(" *_")
        if (remarks or last_asking >= 0) and not re.match(_CHOICE, line):
            return None
    return None


def _last_lines(answer: str) -> Iterator[str]:
    """Those outside blocks of code, the last one first."""
    lines, in_code = [], False
    for line in answer.splitlines():
        if line.lstrip().startswith("```"):
            in_code = not in_code
        elif line.strip() and not in_code:
            lines.append(line)
    room = _READ
    while lines and room > 0:
        line = lines.pop()[-room:]
        room -= len(line)
        yield line
