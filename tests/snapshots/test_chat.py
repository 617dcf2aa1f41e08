"""How the app looks. After a deliberate change, run pytest with --snapshot-update and look at the pictures."""

import pytest

from tests.fakes.model_server import Answer
from tests.fakes.tui import matches_snapshot

BASKET = "def total(items, tax):\n    subtotal = sum(item.price for item in items)\n    return subtotal * (1 - tax)\n"
EDIT = {"path": "basket.py", "edits": [{"oldText": "1 - tax", "newText": "1 + tax"}]}
REPORT = """## What was wrong

The tax was **subtracted** in `total()`; see [the rules](https://example.com/tax).

1. Fixed the sign
   - and kept the signature

```python
def total(items, tax=0.2):  # rounds once
    return round(sum(item.price * item.quantity for item in items if not item.is_gift) * (1 + tax), 2)
```

| Case | Before | After |
|---|--:|--:|
| one item | 8.00 | 12.00 |

> Refunds use the same path."""


@pytest.fixture(autouse=True)
def fixed_version(monkeypatch):
    monkeypatch.setattr("pi_textual.tui.banner.__version__", "0.1.0")


def test_an_empty_session(snap_compare, folders):
    async def scene(pit):
        await pit.see("% of 200k")

    assert matches_snapshot(snap_compare, folders, scene, bare=True)


@pytest.mark.parametrize(("theme", "size"), [("dark", (140, 45)), ("light", (80, 24))], ids=["dark", "light"])
def test_a_finished_job(snap_compare, folders, theme, size):
    async def scene(pit):
        (pit.folders.cwd / "basket.py").write_text(BASKET)
        await pit.ask("fix the total")

    replies = [
        Answer("The sign is wrong.", [("read", {"path": "basket.py"})], thinking="The basket first."),
        Answer(calls=[("edit", EDIT)]),
        REPORT,
    ]
    assert matches_snapshot(snap_compare, folders, scene, *replies, size=size, bare=True, settings={"theme": theme})


def test_a_retry_with_a_queued_message(snap_compare, folders):
    async def scene(pit):
        await pit.submit("fix the total")
        await pit.see("Retry")
        await pit.submit("keep the signature")
        await pit.see("steering")
        pit.clock.advance(12)
        await pit.see("in 18s")

    settings = {"retry": {"baseDelayMs": 30_000}}
    assert matches_snapshot(
        snap_compare, folders, scene, Answer("Overloaded", status=529), bare=True, settings=settings
    )


def test_a_search(snap_compare, folders):
    async def scene(pit):
        await pit.ask("fix the total")
        await pit.submit("/search tax")
        await pit.see("4 of 4")
        await pit.press("up")

    assert matches_snapshot(snap_compare, folders, scene, REPORT, bare=True)


def test_a_question_about_a_command(snap_compare, folders):
    def setup(pi):
        @pi.on("tool_call")
        async def gate(event, ctx):
            await ctx.ui.confirm("Run this command?", event.input["command"])

    async def scene(pit):
        await pit.submit("fix the total")
        await pit.until(lambda: "Run this command?" in pit.screen and "$ true" in pit.screen)

    reply = Answer(REPORT, [("bash", {"command": "true"})])
    assert matches_snapshot(snap_compare, folders, scene, reply, bare=True, setups=[setup])
