"""What the demo's model says and does."""

import re
from typing import Literal, NamedTuple

from pi_textual.extensions.helpers import Json


class Call(NamedTuple):
    tool: str
    arguments: Json


class Step(NamedTuple):
    text: str
    calls: tuple[Call, ...] = ()
    tip: str = ""
    """Shown below the editor from this step on. Keys are between asterisks."""
    ends_with: Literal["calls", "audit", "check"] = "calls"
    """What takes the tour past it: its calls' results, the report of the job, or that of a failed check."""


class Rounding(NamedTuple):
    label: str
    constant: str
    total: str


HALF_UP = Rounding("Half up", "ROUND_HALF_UP", "10.95")
TO_EVEN = Rounding("To even", "ROUND_HALF_EVEN", "10.94")

TASK = "The basket total is wrong. Fix it, and tell me how many orders it hit."
CHECK = "python run_tests.py"
# For one who only presses Enter, and for print and JSON mode, where nobody can answer.
STOCK_ANSWER = f"Re #1: {HALF_UP.label}"
GO_ON = "Go on."

WAITING = "That is your call, so I pinned it. It stays in view until you answer."
CARRYING_ON = "I'll carry on from where I stopped."
STEERED = "Your message reached me between two steps. A real model would act on it; I have to keep to my script."
OFF_SCRIPT = "That did not go as my script expects, and I cannot improvise. `/new` starts the demo over."
AFTERWARDS = (
    "A real model would act on that, but my script has run out. The rest of pit works: try `/undo`, `/recap` or "
    "`/help`, or `/new` to start over. For real answers, quit and run `pit`."
)
GIVEN_UP = "The check fails, and the script cannot mend that. /new starts the demo over."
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


_TAX_TEST = f"{CHECK} tax"
_PLAN = _todos(_add("Fix the total"), _add("Count the orders that it hit"), _begin(1, "finding the cause"))
_AUDIT = Call("bash", {"command": "python audit.py", "background": True})
AUDIT_AGAIN = Step("The audit did not finish, so I'll start it again.", (_AUDIT,))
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
    Step(
        "This is a demo, so I follow a script, but my tools really run. "
        f"pit was started with `--until`, so I am not done until `{CHECK}` passes.",
        (_PLAN,),
        "*esc* stops the agent, and typing steers it",
    ),
    Step(
        "The audit of last month's orders is slow, so it can run while I read.",
        (_AUDIT, Call("read", {"path": "basket.py"})),
        "a job runs in the background · */jobs* shows it",
    ),
    Step("`total()` subtracts the tax instead of adding it.", (_edit("basket.py", ("(1 - TAX)", "(1 + TAX)")),)),
    Step("", (Call("bash", {"command": _TAX_TEST}),)),
    Step("", (_todos(_finish(1, f"`{_TAX_TEST}` passes")),)),
    Step(
        "The tax test passes. pit wakes me when the audit ends.",
        tip="the job's end will wake the agent",
        ends_with="audit",
    ),
    Step("", (_todos(_finish(2, "`python audit.py` counts 1,200")),), "when the agent says it is done, pit checks"),
    Step("**All done!** The total is fixed, and it had hit 1,200 orders.", ends_with="check"),
    Step(
        "I spoke too soon: I had run only one test. Totals must be rounded too, and 120 orders end in half a cent.",
        (_todos(_add("Round to whole cents")), _QUESTION),
        "the check failed, so pit sent the agent back",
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
        f"{label} it is, so 10.945 becomes {total}. A test will keep it that way."
        if choice
        else "A real model would follow your own words. My script knows only the two options, so I'll round half up."
    )
    rounded = f"amount.quantize(CENT, {constant})"
    rule = _edit(
        "basket.py",
        ("import Decimal", f"import {constant}, Decimal"),
        ("return subtotal(prices) * (1 + TAX)", f"amount = subtotal(prices) * (1 + TAX)\n    return {rounded}"),
    )
    name = f"test_it_rounds_{label.lower().replace(' ', '_')}"
    test = f'"3.29")\n\n\ndef {name}():\n    expect(total(["9.95"]), "{total}")\n'
    unpin = Call("pin_for_user", {"action": "unpin", "ids": [1]})
    return (
        Step(
            reaction,
            (unpin, _todos(_begin(3, f"rounding {label.lower()}")), rule),
            "*ctrl+o* expands the tools' output",
        ),
        Step("", (_edit("test_basket.py", ('"3.29")\n', test)),)),
        Step(
            "This time, every test.",
            (Call("bash", {"command": CHECK}),),
            "pit will check again before the agent may stop",
        ),
        Step("", (_todos(_finish(3, f"`{CHECK}` passes")),)),
    )


def report(choice: Rounding | None) -> str:
    label = (choice or HALF_UP).label
    return f"""\
## The total is fixed, and all 3 tests pass

- `total()` subtracted the tax, which hit 1,200 orders. Now it adds it.
- It rounds {label.lower()}, and a new test says so.

Now review my work: in `/diff`, `c` comments on a line, and `u` takes a file back."""
