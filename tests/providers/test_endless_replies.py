"""Replies that never end, to a pit under a cap on memory."""

import gzip
import json
import zlib
from itertools import chain, count, repeat

import pytest

from pi_textual.base.limits import REPLY_BYTES
from pi_textual.llm.messages import text_of
from pi_textual.llm.provider import ProviderError
from pi_textual.providers import remote
from tests.fakes.excess import flooding, run_capped
from tests.fakes.model_formats import frame
from tests.fakes.model_server import Answer
from tests.fakes.sessions import stored

WORDS = "word " * 4000


def chat(**delta):
    return frame({"choices": [{"delta": delta}]})


def call(index, arguments):
    return chat(tool_calls=[{"index": index, "function": {"name": "write", "arguments": arguments}}])


def claude(kind, **fields):
    return frame({"type": "content_block_delta", "index": 0, "delta": {"type": kind, **fields}})


def packed(pieces):
    packer = zlib.compressobj(wbits=31)
    return (packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces)


def first_words(provider):
    return claude("text_delta", text="so far") if provider == "anthropic" else chat(content="so far")


FLOODS = {
    "text": ("plain", "16 MB", lambda: repeat(chat(content=WORDS))),
    "thinking": ("openai", "16 MB", lambda: repeat(chat(reasoning=WORDS))),
    "arguments": ("plain", "16 MB", lambda: chain([call(0, '{"content": "')], repeat(call(0, WORDS)))),
    "details": ("plain", "16 MB", lambda: repeat(chat(reasoning_details=[{"type": "reasoning.text", "text": WORDS}]))),
    "signature": ("anthropic", "16 MB", lambda: repeat(claude("signature_delta", signature=WORDS))),
    "calls": ("plain", "2,000 tool calls", lambda: (call(n, '{"path": "f", "content": ""}') for n in count())),
    "line": ("anthropic", "32 MB for one event", lambda: chain([b"data: "], repeat(WORDS.encode()))),
    "event": ("plain", "32 MB for one event", lambda: repeat(f"data: {WORDS}\n".encode())),
}


def refused(folders, provider, limit, asked):
    session = folders.home / "session.jsonl"
    done = run_capped(folders, "--model", f"{provider}/fake", "--session", session, "-p", "go")
    [error] = done.stderr.splitlines()
    assert done.returncode == 1 and f"over the limit of {limit}" in error and len(asked) == 1
    [reply] = [it["message"] for it in stored(session) if it.get("message", {}).get("role") == "assistant"]
    assert text_of(reply["content"]).startswith("so far") and not (folders.cwd / "f").exists()


@pytest.mark.parametrize("provider, limit, pieces", FLOODS.values(), ids=FLOODS)
def test_an_endless_reply_is_cut_off_once_and_kept(folders, provider, limit, pieces):
    with flooding(folders, lambda: chain([first_words(provider)], pieces())) as asked:
        refused(folders, provider, limit, asked)


def test_an_endless_reply_may_be_packed(folders):
    def pieces():
        return packed(chain([first_words("plain")], repeat(b"x" * (8 << 20))))

    with flooding(folders, pieces, headers={"content-encoding": "gzip"}) as asked:
        refused(folders, "plain", "32 MB", asked)


@pytest.mark.parametrize("provider", ["plain", "openai", "anthropic"])
@pytest.mark.parametrize("is_packed", [False, True])
def test_of_an_endless_error_the_start_is_read(folders, provider, is_packed):
    def pieces():
        body = chain([b"No such thing. "], repeat(WORDS.encode()))
        return packed(body) if is_packed else body

    with flooding(folders, pieces, 400, {"content-encoding": "gzip"} if is_packed else {}) as asked:
        [error] = run_capped(folders, "--model", f"{provider}/fake", "-p", "go").stderr.splitlines()
    assert "HTTP 400: No such thing." in error and len(error) < 1000 and len(asked) == 1


def test_a_reply_at_the_limit_is_whole(folders):
    text = "word " * (REPLY_BYTES // 5)
    with flooding(folders, lambda: [chat(content=text), frame({"choices": [{"finish_reason": "stop"}]})]):
        done = run_capped(folders, "--model", "plain/fake", "-p", "go")
    assert done.returncode == 0 and done.stdout.split() == text.split()


async def test_events_that_bring_nothing_are_counted_too(client, server, monkeypatch):
    monkeypatch.setattr(remote, "REPLY_EVENTS", 50)
    server.say(Answer(raw=chat() * 51, piece=4096))
    with pytest.raises(ProviderError, match="over the limit of 50 events") as raised:
        await client.ask("completions/fake")
    assert not raised.value.may_pass


@pytest.mark.parametrize("piece", [1, 1 << 20])
async def test_a_packed_reply_is_read_in_any_pieces(client, server, piece):
    events = [chat(content=WORDS * 10), frame({"choices": [{"finish_reason": "stop"}]})]
    server.say(Answer(raw=b"".join(map(gzip.compress, events)), piece=piece, headers={"content-encoding": "gzip"}))
    message = await client.ask("completions/fake")
    assert (text_of(message["content"]), message["stopReason"]) == (WORDS * 10, "stop")


@pytest.mark.parametrize("encoding, bits", [("deflate", 15), ("deflate", -15), ("identity, gzip", 31)])
async def test_an_encoding_that_was_not_asked_for_is_read_too(client, server, encoding, bits):
    body = zlib.compress(chat(content=WORDS) + frame({"choices": [{"finish_reason": "stop"}]}), wbits=bits)
    server.say(Answer(raw=body, headers={"content-encoding": encoding}))
    assert text_of((await client.ask("completions/fake"))["content"]) == WORDS


async def test_long_calls_that_are_named_in_every_fragment_stay_apart(client, server):
    text = json.dumps({"content": "{x} " * 5000})
    fragments = [call(0, text[at : at + 7]) for at in range(0, len(text), 7)]
    server.say(Answer(raw=b"".join(fragments * 2) + frame({"choices": [{"finish_reason": "stop"}]}), piece=1 << 16))
    message = await client.ask("completions/fake")
    assert [block["arguments"] for block in message["content"]] == [json.loads(text)] * 2
