"""Finding words in what was said in a session: its prompts, answers and summaries, on every branch."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pi_textual.llm.messages import blocks_of
from pi_textual.sessions.entries import message_of, role_of
from pi_textual.sessions.session import Session

_SPEAKERS = {"user": "you", "assistant": "agent", "compactionSummary": "summary", "branchSummary": "summary"}
_BOLD_OR_CODE = re.compile(r"(\*\*|`)(?=\S)([^*`\n]+)(?<=\S)\1")


class Passage(NamedTuple):
    """One block of text, as the transcript shows it in one piece."""

    entry_id: str
    speaker: str
    text: str
    is_on_branch: bool

    @property
    def as_read(self) -> str:
        """Without the marks of Markdown that would part a phrase. A prompt is shown as it was typed."""
        return self.text if self.speaker == "you" else _BOLD_OR_CODE.sub(r"\2", self.text)


def passages_of(session: Session) -> list[Passage]:
    """Oldest first."""
    on_branch = {entry["id"] for entry in session.branch}
    passages = []
    for entry in list(session.entries):
        if role_of(entry) in _SPEAKERS or entry["type"] in ("compaction", "branch_summary"):
            message: Any = message_of(entry)
            speaker = _SPEAKERS[message["role"]]
            passages += [Passage(entry["id"], speaker, text, entry["id"] in on_branch) for text in _texts(message)]
    return passages


def best_passage(passages: Sequence[Passage], words: Sequence[str]) -> Passage | None:
    """The one that has the casefolded words as a phrase, or else most of them.

    Among equals it is one on the branch, then an original rather than a summary of it, then the newest.
    """
    phrase = " ".join(words)

    def rank(passage: Passage) -> tuple[int, bool, bool]:
        text = passage.text.casefold()
        score = sum(word in text for word in words)
        if score == len(words) > 1 and phrase in " ".join(passage.as_read.casefold().split()):
            score += 1
        return score, passage.is_on_branch, passage.speaker != "summary"

    best = max(reversed(passages), key=rank, default=None)
    return best if best and rank(best)[0] else None


def _texts(message: Any) -> Iterator[str]:
    if _SPEAKERS[message["role"]] == "summary":
        yield message["summary"]
    else:
        yield from (block["text"] for block in blocks_of(message["content"]) if block["type"] == "text")
