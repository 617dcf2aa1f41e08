from types import SimpleNamespace

import pytest

from pi_textual.providers import pacing


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, sleeps=0)

    async def sleep(seconds):
        clock.now, clock.sleeps = clock.now + seconds, clock.sleeps + 1

    loop = SimpleNamespace(time=lambda: clock.now)
    monkeypatch.setattr(pacing, "asyncio", SimpleNamespace(sleep=sleep, get_running_loop=lambda: loop))
    return clock


async def read(clock, tokens, apart, handling=0.0):
    async def arriving():
        for number in range(tokens):
            clock.now = max(clock.now, number * apart)
            yield b"%d," % number

    pieces = []
    async for piece in pacing.in_batches(arriving()):
        pieces.append(piece)
        clock.now += handling
    assert pieces == [b"%d," % number for number in range(tokens)]


async def test_a_long_reply_wakes_its_reader_a_few_times_a_frame_and_ends_on_time(clock):
    await read(clock, 5000, apart=0.002)
    assert 200 < clock.sleeps < 350 and clock.now < 10.04


async def test_a_short_reply_never_waits(clock):
    await read(clock, 100, apart=0.002)
    assert clock.sleeps == 0


async def test_a_reader_that_is_behind_never_waits(clock):
    await read(clock, 5000, apart=0.0001, handling=0.001)
    assert clock.sleeps == 0
