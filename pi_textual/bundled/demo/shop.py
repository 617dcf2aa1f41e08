"""The small project that the demo works on. Its total has two bugs: the sign of the tax, and no rounding."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pi_textual.extensions import PitError
from pi_textual.extensions.helpers import run_git, write_atomically

_FILES = {
    "basket.py": '''\
"""What a basket of shopping costs."""

from decimal import Decimal

TAX = Decimal("0.10")
CENT = Decimal("0.01")


def subtotal(prices):
    return sum(map(Decimal, prices), Decimal(0))


def total(prices):
    return subtotal(prices) * (1 - TAX)
''',
    "test_basket.py": """\
from decimal import Decimal

from basket import total


def test_tax_is_added():
    expect(total(["12.00", "8.00"]), "22.00")


def test_whole_cents():
    expect(total(["2.99"]), "3.29")


def expect(amount, wanted):
    assert amount == Decimal(wanted), f"expected {wanted}, got {amount}"
""",
    "run_tests.py": """\
import sys

import test_basket

prefix = "test_" + "".join(sys.argv[1:])
tests = [test for name, test in vars(test_basket).items() if name.startswith(prefix)]
failed = 0
for test in tests:
    try:
        test()
    except AssertionError as error:
        failed += 1
        print(f"FAILED {test.__name__}: {error}")
print(f"{len(tests) - failed} passed, {failed} failed")
sys.exit(bool(failed))
""",
    "audit.py": """\
import os
import time

ORDERS_IN_CENTS = range(500, 1700)

for day in range(1, 31):
    time.sleep(float(os.environ["AUDIT_SECONDS"]) / 30)
    print(f"checked day {day} of 30", flush=True)
halves = sum(cents * 11 % 10 == 5 for cents in ORDERS_IN_CENTS)
print(f"{len(ORDERS_IN_CENTS):,} orders were undercharged; {halves} should end in half a cent")
""",
}
_GIT_COMMANDS = (
    ("init", "--quiet", "--template="),
    ("symbolic-ref", "HEAD", "refs/heads/fix/total"),
    ("add", "."),
    ("-c", "user.name=Demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "--message=Add the basket"),
)


async def create(folder: Path, env: Mapping[str, str]) -> None:
    """A project that is there already, as after `/reload`, is left as it is."""
    if any(folder.iterdir()):
        return
    await restore(folder)
    with suppress(PitError):  # without git, the tour lacks only the branch and the checkpoints
        for command in _GIT_COMMANDS:
            await run_git(folder, command, env)


async def restore(folder: Path) -> None:
    for name, text in _FILES.items():
        await asyncio.to_thread(write_atomically, folder / name, text.encode())
