"""What pit has stored."""

from contextlib import suppress

from pi_textual.llm.messages import text_of
from pi_textual.sessions.entries import message_of
from pi_textual.sessions.store import read_session


class Files:
    def __init__(self, folders):
        self._folders = folders

    @property
    def session(self):
        (path,) = self._folders.agent_dir.glob("sessions/*/*.jsonl")
        return path

    @property
    def branch(self):
        return read_session(self.session).branch

    @property
    def drafts(self):
        texts = []
        for path in (self._folders.data_dir / "drafts").glob("*.json"):
            with suppress(FileNotFoundError):
                texts.append(path.read_text())
        return "".join(texts)

    @property
    def compactions(self):
        return [each["type"] for each in self.branch].count("compaction")

    def said_by(self, role):
        messages = filter(None, map(message_of, self.branch))
        return "\n".join(text_of(each["content"]) for each in messages if each["role"] == role)

    def state(self, kind):
        """The latest snapshot of an extension's state."""
        return next((each["data"] for each in reversed(self.branch) if each.get("customType") == kind), {})
