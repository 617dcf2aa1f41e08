from tests.fakes.editor import editor, start

__all__ = ["editor", "start"]
