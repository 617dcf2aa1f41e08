"""The small project that the demo works on. Its one bug is the sign of the tax."""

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
    amount = subtotal(prices) * (1 - TAX)
    return amount.quantize(CENT)
''',
    "test_basket.py": """\
from basket import total


def test_an_empty_basket_is_free():
    expect(total([]), "0.00")


def test_tax_is_added():
    expect(total(["12.00", "8.00"]), "22.00")


def expect(amount, wanted):
    assert str(amount) == wanted, f"expected {wanted}, got {amount}"
""",
    "run_tests.py": """\
import sys

import test_basket

tests = [test for name, test in vars(test_basket).items() if name.startswith("test_")]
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
