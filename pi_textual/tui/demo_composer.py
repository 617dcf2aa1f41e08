"""The editor of `pit --demo`, where Enter alone takes the tour on."""

from pi_textual.tui.composer import Composer
from pi_textual.widgets.bindings import bindings_of


class DemoComposer(Composer):
    def dispatch_key(self, key: str) -> bool:
        if self.draft or "tui.input.submit" not in bindings_of(self).actions(key):
            return super().dispatch_key(key)
        self._frontend.transcript.scroll_to_bottom()
        self._run_in_turn(self._client.submit("/next"))
        return True
