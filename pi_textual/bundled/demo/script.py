"""What the demo's model says and does."""

import re
from typing import NamedTuple

from pi_textual.extensions.helpers import Json


class Call(NamedTuple):
    tool: str
    arguments: Json
    expected_failure: str | None = None
    """An error with these words in it is part of the story."""


class Step(NamedTuple):
    text: str
    calls: tuple[Call, ...] = ()


class Rounding(NamedTuple):
    label: str
    constant: str
    total: str


HALF_UP = Rounding("Half up", "ROUND_HALF_UP", "10.95")
TO_EVEN = Rounding("To even", "ROUND_HALF_EVEN", "10.94")

TASK = "The basket total is wrong, and a test fails. Please fix it."
# For print and JSON mode, where nobody can answer.
STOCK_ANSWER = f"Re #1: {HALF_UP.label}"

WAITING = "That one is your call, so I pinned it. It stays in view until you answer."
CARRYING_ON = "I'll carry on from where I stopped."
STEERED = "Your message reached me between two steps. A real model would act on it; I have to keep to my script."
OFF_SCRIPT = "That did not go as my script expects, and I cannot improvise. `/new` starts the demo over."
AFTERWARDS = (
    "My script has run out, but the rest of pit works: try `/tree`, `!git diff` or `/help`, or `/new` to start over. "
    "For real answers, quit and run `pit`."
)
SUMMARY = "A scripted summary: the demo fixes the sign of the tax in basket.py, and asks how to round half a cent."


def _todos(*operations: Json) -> Call:
    return Call("todo", {"action": "batch", "ops": list(operations)} if operations[1:] else operations[0])


def _add(subject: str) -> Json:
    return {"action": "create", "subject": subject}


def _begin(number: int, doing: str) -> Json:
    return {"action": "update", "id": number, "status": "in_progress", "activeForm": doing}


def _finish(number: int, evidence: str) -> Json:
    return {"action": "update", "id": number, "status": "completed", "evidence": evidence}


def _edit(path: str, *changes: tuple[str, str]) -> Call:
    return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new} for old, new in changes]})


_TESTS = Call("bash", {"command": "python run_tests.py"})
_PLAN = _todos(
    _add("Find the cause"), _add("Fix the total"), _add("Test half-cent totals"), _begin(1, "running the tests")
)
_QUESTION = Call(
    "pin_for_user",
    {
        "action": "pin",
        "level": "action",
        "text": "Round half a cent up, or to even?",
        "options": [HALF_UP.label, TO_EVEN.label],
    },
)
OPENING = (
    Step("This is a demo, so I follow a script, but my tools really run. I'll keep a list as I go.", (_PLAN,)),
    Step("First, the failure itself.", (_TESTS._replace(expected_failure="FAILED"),)),
    Step(
        "A basket of 20.00 comes to **18.00**, where the test expects **22.00**. That looks like a wrong sign.",
        (Call("read", {"path": "basket.py"}),),
    ),
    Step(
        "There it is: `total()` subtracts the tax instead of adding it.",
        (
            _todos(_finish(1, "total() multiplies by 1 - TAX"), _begin(2, "correcting the sign")),
            _edit("basket.py", ("(1 - TAX)", "(1 + TAX)")),
        ),
    ),
    Step("", (_TESTS,)),
    Step(
        "Fixed. But 9.95 plus tax is 10.945, and no test says how that should round.",
        (_todos(_finish(2, "2 tests pass")), _QUESTION),
    ),
)

_RULED_OUT = r"(?:\bnot|n['’]t|\bnever|\brather than|\binstead of) (?:(?:round|half|to) )*(?:up|even|down)\b"


def understood(answer: str) -> Rounding | None:
    """The option that an answer names. Of several it is the last, as a choice made second is a correction."""
    words = re.sub(_RULED_OUT, "", answer.lower())
    if number := re.fullmatch(r"\W*(?:re #1:\W*)?(?:option )?([12])\W*(?:please\W*)?", words):
        return HALF_UP if number[1] == "1" else TO_EVEN
    named = re.findall(r"\b(?:(up(?! to you)|10\.95)|even|bankers?|down|10\.94)\b", words)
    if not named:
        return None
    return HALF_UP if named[-1] else TO_EVEN


def ending(choice: Rounding | None) -> tuple[Step, ...]:
    """What follows the answer. `choice` is None for one in the user's own words."""
    label, constant, total = choice or HALF_UP
    reaction = (
        f"{label} it is, so 10.945 becomes {total}."
        if choice
        else "A real model would follow your own words. My script knows only the two options, so I'll round half up."
    )
    rule = _edit(
        "basket.py",
        ("import Decimal", f"import {constant}, Decimal"),
        ("quantize(CENT)", f"quantize(CENT, {constant})"),
    )
    name = f"test_it_rounds_{label.lower().replace(' ', '_')}"
    test = f'"22.00")\n\n\ndef {name}():\n    expect(total(["9.95"]), "{total}")\n'
    unpin = Call("pin_for_user", {"action": "unpin", "ids": [1]})
    return (
        Step(reaction, (unpin, _todos(_begin(3, f"rounding {label.lower()}")), rule)),
        Step("A test will keep it that way.", (_edit("test_basket.py", ('"22.00")\n', test)),)),
        Step("Now all three together.", (_TESTS,)),
        Step("", (_todos(_finish(3, "3 tests pass")),)),
    )


def report(choice: Rounding | None) -> str:
    label, _, total = choice or HALF_UP
    return f"""\
## The total is fixed, and all 3 tests pass

- `total()` subtracted the tax; now it adds it.
- It rounds {label.lower()} (10.945 becomes {total}), and a new test says so.

That was the demo: scripted replies, real tools, and a throwaway repository.
To work on your own code, run `pit` in your project."""
