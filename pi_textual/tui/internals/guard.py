"""Keeps a fault in an extension's widget from ending the app."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from textual._context import active_message_pump
from textual.app import App
from textual.dom import DOMNode
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget
from textual.worker import WorkerFailed

from pi_textual.extensions.host import FAULTS

_ON_FAULT: WeakKeyDictionary[DOMNode, Callable[[BaseException], None]] = WeakKeyDictionary()
_FAILED: WeakSet[DOMNode] = WeakSet()


class GuardedApp(App[None], inherit_bindings=False):
    # Why it ended, if not by choice: a PitError from the start-up, or a crash.
    failure: BaseException | None = None

    def _register_child(self, parent: DOMNode, child: Widget, *arguments: Any, **options: Any) -> None:
        super()._register_child(parent, child, *arguments, **options)
        if child not in _ON_FAULT and _guarded_root(child):  # the parts of a guarded widget come later than it
            _shield(child)

    def _handle_exception(self, error: Exception) -> None:
        cause = error.error if isinstance(error, WorkerFailed) else error
        if not absorb(active_message_pump.get(None), cause):
            self.failure = self.failure or cause
            super()._handle_exception(error)

    def _print_error_renderables(self) -> None:
        """Textual's own report shows local variables, and with them API keys."""
        self._exit_renderables.clear()


def guard(widget: Widget, on_fault: Callable[[BaseException], None]) -> None:
    """Have `on_fault` called, once and from the app's own task, if the widget or a part of it raises."""
    _ON_FAULT[widget] = on_fault
    _shield(widget)


def absorb(node: object, error: BaseException) -> bool:
    """Whether the error is that of a guarded widget, and so has been dealt with."""
    root = _guarded_root(node) if isinstance(node, DOMNode) else None
    if root and root not in _FAILED:
        _FAILED.add(root)
        root.app.call_next(_ON_FAULT[root], error)
    return root is not None


def _guarded_root(node: DOMNode) -> DOMNode | None:
    return next((each for each in node.ancestors_with_self if each in _ON_FAULT), None)


def _shield(widget: Widget) -> None:
    """An exception would end the task that it rose in: the screen's when drawing, the widget's own in a handler."""
    dispatch = widget._dispatch_message

    async def dispatch_safely(message: Message) -> None:
        try:
            await dispatch(message)
        except FAULTS as error:
            absorb(widget, error)

    def shielded(method: Callable[..., Any], instead: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except FAULTS as error:
                absorb(widget, error)
                return instead(*arguments)

        return call

    widget._dispatch_message = dispatch_safely  # type: ignore[method-assign]
    for name, instead in (("render_lines", _blank), ("get_content_height", _zero), ("get_content_width", _zero)):
        setattr(widget, name, shielded(getattr(widget, name), instead))


def _blank(crop: Region) -> list[Strip]:
    return [Strip.blank(crop.width)] * crop.height


def _zero(*_: object) -> int:
    return 0
