import json

import pytest

from pi_textual.base.errors import PitError
from pi_textual.providers.local import LOCAL_SERVERS, LocalModel, list_models, measure, save_models


def local(server, kind):
    return next(each for each in LOCAL_SERVERS if each.id == kind)._replace(url=server.url)


async def test_ollama_gives_the_context_it_runs_with_and_not_the_trained_one(server):
    running = [{"name": "loaded", "context_length": 32_768}]
    descriptions = {
        "loaded": {"capabilities": ["completion", "vision", "thinking"]},
        "tuned": {"parameters": "top_k 5\nnum_ctx    16384"},
        "idle": {"model_info": {"llama.context_length": 131_072}},
        "embedder": {"capabilities": ["embedding"]},
    }
    server.pages = {
        "/api/tags": {"models": [{"name": name} for name in descriptions]},
        "/api/ps": {"models": running},
        "/api/show": lambda body: descriptions[body["model"]],
        "/api/generate": lambda body: running.append({"name": body["model"], "context_length": 8192}) or {},
    }
    models = await list_models(local(server, "ollama"))
    assert models == [LocalModel("loaded", 32_768, True, True), LocalModel("tuned", 16_384), LocalModel("idle")]
    assert await measure(local(server, "ollama"), models[2]) == LocalModel("idle", 8192)


@pytest.mark.parametrize(
    ("kind", "pages"),
    [
        ("vllm", {"/v1/models": {"data": [{"id": "m", "max_model_len": 9000}]}}),
        (
            "llama-cpp",
            {
                "/v1/models": {"data": [{"id": "m", "meta": {"n_ctx_train": 1}}]},
                "/props": {"default_generation_settings": {"n_ctx": 9000}},
            },
        ),
        (
            "lmstudio",
            {
                "/api/v0/models": {
                    "data": [{"id": "m", "loaded_context_length": 9000}, {"id": "e", "type": "embeddings"}]
                }
            },
        ),
    ],
)
async def test_each_server_tells_its_context_in_its_own_way(server, kind, pages):
    server.pages = pages
    assert await list_models(local(server, kind)) == [LocalModel("m", 9000)]


@pytest.mark.parametrize("typed", ["81", " :81", "127.0.0.1:81/", "http://127.0.0.1:81/v1/chat/completions"])
def test_an_address_is_taken_as_people_write_it(typed):
    assert LOCAL_SERVERS[0]._replace(url=typed).root == "http://127.0.0.1:81"


@pytest.mark.parametrize("typed", ["99999", "0", "localhost:abc", "http://", "[::1", "ftp://127.0.0.1", "two words"])
async def test_a_mistyped_address_is_refused(typed):
    with pytest.raises(PitError, match="not an address"):
        await list_models(LOCAL_SERVERS[0]._replace(url=typed))


def test_a_port_out_of_range_in_models_json_is_reported(client, server):
    client.configure(own=server.provider() | {"baseUrl": "http://127.0.0.1:99999"})
    assert "65535" in client.registry.problems[0]


@pytest.mark.parametrize(("told", "size"), [("9000", 9000), (-1, None), ("auto", None)])
async def test_a_context_size_is_a_count_or_unknown(server, told, size):
    server.pages = {"/v1/models": {"data": [{"id": "m", "max_model_len": told}]}}
    assert await list_models(local(server, "vllm")) == [LocalModel("m", size)]


@pytest.mark.parametrize("pages", [{}, {"/v1/models": ["unexpected"]}, {"/v1/models": {"data": [{"id": 1}]}}])
async def test_some_other_program_on_the_port(server, pages):
    server.pages = pages
    with pytest.raises(PitError, match="does not answer like vLLM"):
        await list_models(local(server, "vllm"))


async def test_a_saved_model_is_ready_to_use_and_the_users_edits_survive(client, server):
    path, typed = client.registry.models_path, server.url.removeprefix("http://") + "/v1/"
    client.configure(other={"unknown": 1}, vllm={"models": [{"id": "m", "name": "Mine", "contextWindow": 1}]})
    save_models(path, local(server, "vllm")._replace(url=typed), [LocalModel("m", 9000), LocalModel("n")])
    client.registry.reload()
    assert [(m.id, m.name, m.context_window) for m in client.registry.available()] == [
        ("m", "Mine", 9000),
        ("n", "", 4096),
    ]
    assert json.loads(path.read_text())["providers"]["other"] == {"unknown": 1}
    assert (await client.ask("vllm/m"))["stopReason"] == "stop"


@pytest.mark.parametrize(
    ("content", "said"),
    [('{"providers": []}', "not a valid provider"), ("{", "not valid JSON")],
)
def test_a_file_that_cannot_be_rewritten_faithfully_is_left_alone(client, server, content, said):
    client.write("models.json", content)
    with pytest.raises(PitError, match=rf"models\.json.*{said}"):
        save_models(client.registry.models_path, local(server, "vllm"), [LocalModel("m")])
    assert client.registry.models_path.read_text() == content
