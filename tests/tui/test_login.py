import json
import socket
import threading
from contextlib import asynccontextmanager

import pytest

from pi_textual.base.json_files import read_json
from pi_textual.extensions.ui import Display
from pi_textual.resources.flags import ResourceFlags
from pi_textual.runtime.options import Options
from pi_textual.runtime.wiring import connect
from pi_textual.tui.login.pasted import bare_key
from tests.fakes.model_server import ModelServer
from tests.fakes.tui import RunningApp, open_pit

KEY = "sk-very-secret-0123456789"
LLAMA = {
    "/v1/models": {"data": [{"id": "tiny.gguf", "meta": {"n_ctx_train": 131_072}}]},
    "/props": {"default_generation_settings": {"n_ctx": 16_384}},
}


@pytest.fixture
def server():
    with ModelServer() as server:
        server.pages = dict(LLAMA)
        yield server


@asynccontextmanager
async def first_run(folders, *arguments):
    options = Options(cwd=folders.cwd, arguments=arguments, resources=ResourceFlags(no_extensions=True))
    async with RunningApp(options).opened() as pit:
        await pit.see("Welcome to pit")
        yield pit


async def step(pit, keys, text):
    await pit.type(keys)
    return await pit.see(text)


async def escape(pit, text):
    await pit.press("escape")
    return await pit.see(text)


def pasted(text):
    return f"\x1b[200~{text}\x1b[201~"


def files_holding(folders, text):
    return [
        path.name for path in folders.home.parent.rglob("*") if path.is_file() and text.encode() in path.read_bytes()
    ]


def store(folders, name, content):
    (folders.agent_dir / name).write_text(json.dumps(content))


async def open_address(pit, downs=1):
    await step(pit, "\x1b[B\r", "Which one is running?")
    await step(pit, "\x1b[B" * downs + "\r", "address or port")


async def test_esc_leaves_an_app_that_says_what_to_do_and_keeps_the_prompt(folders):
    async with first_run(folders, "explain this") as pit:
        assert all(choice in pit.screen for choice in ("Paste an API key", "Use a local server", "See the demo"))
        await escape(pit, "Type /login")
        await pit.until(lambda: pit.ui.editor_text == "explain this")
    assert not list(folders.agent_dir.glob("*.json"))


async def test_a_key_is_masked_used_and_kept_in_auth_json_alone(folders, server):
    store(folders, "models.json", {"providers": {"groq": {"baseUrl": f"{server.url}/v1"}}})
    async with first_run(folders, "hello") as pit:
        await step(pit, "\r", "Whose key is it?")
        await step(pit, "groq\r", "API key for Groq")
        await step(pit, "\r", "That is not an API key")
        assert KEY[:9] not in await step(pit, pasted(f" {KEY[:12]}\r\n  {KEY[12:]} \n"), "•" * len(KEY))
        assert KEY[:9] not in await step(pit, "\r", "Done.")
        assert server.last.headers["authorization"] == f"Bearer {KEY}"
        assert server.last.texts("user") == ["hello"]
    assert files_holding(folders, KEY) == ["auth.json"]
    assert (folders.agent_dir / "auth.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("is_listing", [False, True])
async def test_a_key_pasted_too_early_is_kept_and_not_shown(folders, is_listing):
    async with first_run(folders) as pit:
        if is_listing:
            await step(pit, "\r", "Whose key is it?")
        assert KEY[:9] not in await step(pit, pasted(KEY), "Got the key")
        await step(pit, "\r", "•" * len(KEY))
        await step(pit, "\r", "Saved the key for Anthropic")
        assert (pit.ui.editor_text, pit.client.models.problem) == ("", None)
    assert read_json(folders.agent_dir / "auth.json")["anthropic"]["key"] == KEY


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('export GROQ_API_KEY="gsk_1"\n', "gsk_1"),
        ("HF_TOKEN = 'hf_1'", "hf_1"),
        ("Bearer sk-1", "sk-1"),
        ("AB_CD==", "AB_CD=="),
        ("$MY_KEY", "$MY_KEY"),
        (" !pass show 'a b'\n", "!pass show 'a b'"),
    ],
)
def test_what_comes_along_with_a_pasted_key_is_dropped(text, key):
    assert bare_key(text) == key


@pytest.mark.parametrize("is_listing", [False, True])
async def test_a_key_that_names_its_provider_is_not_offered_to_the_first_one(folders, is_listing):
    async with first_run(folders) as pit:
        if is_listing:
            await step(pit, "\r", "Whose key is it?")
        await step(pit, pasted("export GROQ_API_KEY=gsk_123"), "› Groq")
        await step(pit, "\r", "API key for Groq")
        await step(pit, "\r", "Saved the key")
    assert read_json(folders.agent_dir / "auth.json") == {"groq": {"type": "api_key", "key": "gsk_123"}}


async def test_logging_out_of_the_model_in_use_points_to_the_others(folders):
    store(folders, "auth.json", {name: {"type": "api_key", "key": KEY} for name in ("groq", "cerebras")})
    options = Options(cwd=folders.cwd, resources=ResourceFlags(no_extensions=True))
    async with RunningApp(options).opened() as pit:
        await step(pit, "/logout\r", "Remove a stored key")
        assert "/model has" in " ".join((await step(pit, "\r", "No API key for Groq")).split())


async def test_a_key_typed_after_login_is_not_repeated_or_recalled(folders):
    async with open_pit(folders, bare=True) as pit:
        await step(pit, f"/login openai {KEY}\r", "No provider has that name")
        await pit.press("up")
        assert KEY not in pit.screen + pit.ui.editor_text
    assert not files_holding(folders, KEY)


async def test_an_oauth_login_is_named_and_stays_unless_it_is_replaced(folders):
    logins = {"anthropic": {"type": "oauth", "access": "a"}}
    store(folders, "auth.json", logins)
    async with first_run(folders) as pit:
        await pit.see("Pi stored only an OAuth login for Anthropic")
        await escape(pit, "Type /login")
        await step(pit, "/login anthropic\r", "It replaces")
        await pit.press("escape")
        await pit.until(lambda: "It replaces" not in pit.screen)
        await step(pit, "/logout\r", "There is no API key")
    assert read_json(folders.agent_dir / "auth.json") == logins


async def test_a_second_key_keeps_the_model_and_logout_removes_only_that_key(folders):
    store(folders, "auth.json", {"other": {"type": "unknown"}})
    async with open_pit(folders, bare=True) as pit:
        await step(pit, "/login OpenAI\r", "API key for OpenAI")
        await step(pit, f"{KEY}\r", "Its models are in")
        assert pit.client.models.model.id == "fake"
        await step(pit, "/logout\r", "Remove a stored key")
        await step(pit, "\r", "Removed the key for OpenAI")
    assert read_json(folders.agent_dir / "auth.json") == {"other": {"type": "unknown"}}


async def test_a_broken_auth_json_is_explained_and_left_alone(folders):
    async with open_pit(folders, bare=True) as pit:
        (folders.agent_dir / "auth.json").write_text("{oops")
        await step(pit, "/login openai\r", "API key for OpenAI")
        await step(pit, f"{KEY}\r", "✗")
        assert "not valid JSON" in " ".join(pit.screen.split())
    assert (folders.agent_dir / "auth.json").read_text() == "{oops"


async def test_a_server_that_is_down_gets_another_try_and_the_choice_becomes_the_default(folders, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        async with first_run(folders) as pit:
            await open_address(pit)
            await step(pit, "99999\r", "That is not an address")
            await step(pit, f"\x15{deaf.getsockname()[1]}\r", "Cannot connect to 127.0.0.1")
            await step(pit, f"\x15{server.url}/v1\r", "16,384 tokens of context")
            await step(pit, "\r", "is now your default model")
            await step(pit, "hi\r", "Done.")
            await step(pit, "/login llama.cpp\r", f"Press Enter to ask {server.url},")
    model = connect(Options(cwd=folders.cwd), Display()).models.model
    assert (model.reference, model.context_window) == ("llama-cpp/tiny.gguf", 16_384)


async def test_a_server_that_wants_a_key_is_given_one(folders, server):
    server.pages_key = KEY
    async with first_run(folders, "hi") as pit:
        await open_address(pit, downs=4)
        await step(pit, f"{server.url}\r", "wants an API key")
        await step(pit, "wrong\r", "It refused that key")
        await step(pit, f"{KEY}\r", "tiny.gguf")
        await step(pit, "\r", "Done.")
    assert server.last.headers["authorization"] == f"Bearer {KEY}"
    assert files_holding(folders, KEY) == ["auth.json"]


async def test_a_servers_key_is_used_again_at_its_address_and_at_no_other(folders, server, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    server.pages_key = KEY
    async with first_run(folders) as pit:
        await open_address(pit)
        await step(pit, f"{server.url}\r", "wants an API key")
        await step(pit, "$LAB_KEY\r", "use as default")
        await step(pit, "\r", "is now your default")
        assert read_json(folders.agent_dir / "auth.json")["llama-cpp"]["key"] == "$LAB_KEY"
        await step(pit, "/login llama.cpp\r", "address or port")
        await step(pit, "\r", "use as default")
        await escape(pit, "address or port")
        with ModelServer() as other:
            other.pages = dict(LLAMA)
            await step(pit, f"{other.url}\r", "use as default")
            await step(pit, "\r", "Removed the key for the old address")
            await step(pit, "hi\r", "Done.")
    assert other.last.headers["authorization"] == "Bearer local"


async def test_a_model_is_loaded_to_learn_its_size_and_the_wait_can_be_stopped(folders, server):
    running, may_load = [], threading.Event()

    def load(body):
        may_load.wait(30)
        running.append({"name": "idle", "context_length": 2048})
        return {}

    server.pages = {"/api/tags": {"models": [{"name": "idle"}]}, "/api/ps": {"models": running}, "/api/generate": load}
    async with first_run(folders) as pit:
        await open_address(pit, downs=0)
        await step(pit, f"{server.url}\r", "context known once loaded")
        await step(pit, "\r", "Loading idle")
        await escape(pit, "address or port")
        await step(pit, "\r", "context known once loaded")
        may_load.set()
        assert "2,048 tokens" in await step(pit, "\r", "That is little")
