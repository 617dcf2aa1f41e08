import base64
import io
import json
import re
from pathlib import Path

import pytest
from PIL import Image

from pi_textual.bundled.mcp.schemas import server_tool
from pi_textual.extensions import Block
from tests.fakes.mcp_servers import LocalServer, tool
from tests.fakes.runtime import Say, call, scripted_agent, until

KEY = "a-key-of-twenty-letters"
DEFERRED = {"exposure": "codemode"}
MANY = [
    tool("create_issue", "Open a new issue in a repository"),
    tool("listIssues", "Lists the issues of a repository"),
    tool("merge_pull_request", "Merge a pull request"),
    tool("weather", "查询城市的天气"),
]


def offered(agent, request=-1):
    return [each.name for each in agent.model.requests[request].tools if "mcp" in each.name]


def text(words):
    return {"type": "text", "text": words}


def png(size=(4, 4)):
    Image.new("RGB", size).save(buffer := io.BytesIO(), "PNG")
    return base64.b64encode(buffer.getvalue()).decode()


async def result_of(folders, **wish):
    LocalServer(folders, entry={"env": {"MY_TOKEN": KEY}})
    async with scripted_agent(folders, call("mcp__s__do", **wish)) as agent:
        await agent.prompt("go")
        return agent.results[0]


async def test_direct_tools_and_instructions_are_in_the_first_request(folders):
    LocalServer(folders, "my-server", instructions="Look before you do.", page=1)
    async with scripted_agent(folders, call("mcp__my_server__do", owner=None)) as agent:
        await agent.prompt("go")
        await agent.prompt("again")
        assert offered(agent, 0) == ["mcp__my_server__do", "mcp__my_server__look"]
        assert "tool_search" not in agent.pi.active_tools and agent.results[0].text == 'ran do {"owner": null}'
        assert agent.model.last_text.count("Look before you do.") == 1


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("list issues", ["listIssues", "create_issue"]),
        ("merging pull requests", ["merge_pull_request"]),
        ("mcp__s__weather, mcp__s__create_issue", ["create_issue", "weather"]),
        ("天气", ["weather"]),
        ("tracker", ["weather", "listIssues", "create_issue", "merge_pull_request"]),
        ("submarine", []),
    ],
)
async def test_a_search_loads_what_fits(folders, query, found):
    LocalServer(folders, entry={**DEFERRED, "description": "Our tracker"}, tools=MANY, instructions="Be kind.")
    async with scripted_agent(folders, call("tool_search", query=query)) as agent:
        await agent.prompt("go")
        names = [f"mcp__s__{name}" for name in found]
        assert agent.results[0].details == {"loaded": names} and sorted(offered(agent)) == sorted(names)
        assert offered(agent, 0) == [] and "Our tracker" in str(agent.model.requests[0].tools)
        assert ("Be kind." if found else "mcp__s__listIssues") in agent.results[0].text


async def test_found_tools_follow_the_branch_through_a_compaction_and_a_restart(folders):
    LocalServer(folders, entry=DEFERRED)
    small = {"compaction": {"keepRecentTokens": 1}}
    async with scripted_agent(folders, call("tool_search", query="weather"), settings=small) as agent:
        await agent.prompt("go")
        await agent.prompt("more " * 100)
        await agent.client.compact()
        await agent.prompt("on")
        assert offered(agent) == ["mcp__s__look"] and "loaded now" not in agent.model.last_text
    async with scripted_agent(folders, continue_session=True) as agent:
        await agent.prompt("back")
        assert offered(agent) == ["mcp__s__look"]
        await agent.pi.ctx.new_session()
        await agent.prompt("afresh")
        assert offered(agent) == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"tools": ["read"]}, []),
        ({"no_tools": True}, []),
        ({"exclude_tools": ["mcp__*"]}, []),
        ({"tools": ["read", "tool_search"]}, ["a__look", "b__look"]),
        ({"tools": ["tool_search", "mcp__b__l*"]}, ["b__look"]),
        ({"tools": ["mcp__b__*"]}, ["b__do", "b__look"]),
        ({"tools": ["-mcp__a__*"]}, ["b__look"]),
        ({"exclude_tools": ["mcp__*look"]}, ["a__do"]),
    ],
)
async def test_the_choice_of_tools_holds_for_direct_and_found_ones(folders, options, expected):
    LocalServer(folders, "a")
    LocalServer(folders, "b", DEFERRED)
    async with scripted_agent(folders, call("tool_search", query="weather"), **options) as agent:
        await agent.prompt("go")
        assert offered(agent) == [f"mcp__{name}" for name in expected] and not agent.ui.notices


async def test_a_mistyped_choice_is_warned_of(folders):
    LocalServer(folders)
    async with scripted_agent(folders, exclude_tools=["mcp__s__lok"]) as agent:
        await agent.prompt("go")
        assert agent.ui.notified("mcp__s__lok")


async def test_a_hidden_tool_is_neither_found_nor_run(folders):
    server = LocalServer(folders, entry={**DEFERRED, "toolExposure": {"l*": "hidden"}})
    async with scripted_agent(folders, call("tool_search", query="weather"), call("mcp__s__look")) as agent:
        await agent.prompt("go")
        assert "look" not in agent.results[0].text and agent.results[1].is_error and not server.received("tools/call")


async def test_gates_and_plan_mode_hold(folders):
    server = LocalServer(folders)

    def gate(pi):
        pi.on("tool_call", lambda event, ctx: Block("not Rome") if event.input.get("city") == "Rome" else None)

    calls = Say(calls=[("mcp__s__do", {}), ("mcp__s__look", {"city": "Rome"}), ("mcp__s__look", {"city": "Oslo"})])
    async with scripted_agent(folders, calls, setups=[gate], arguments=["--plan"]) as agent:
        await agent.prompt("go")
        assert [each["params"]["arguments"] for each in server.received("tools/call")] == [{"city": "Oslo"}]


async def test_a_changed_list_is_in_the_next_request(folders):
    LocalServer(folders)
    async with scripted_agent(folders, call("mcp__s__do", tools=[tool("new")])) as agent:
        await agent.prompt("go")
        assert offered(agent) == ["mcp__s__new"]


async def test_a_long_result_is_masked_cut_and_saved(folders):
    whole = f"start {'é' * 5110}{KEY} {'filler ' * 9000} end"
    result = await result_of(folders, result={"content": [text(whole)]})
    saved = Path(result.details["fullOutputPath"])
    assert result.text.startswith("start") and " end\n" in result.text and str(saved) in result.text
    assert len(result.text.encode()) < 21_000 and KEY[:8] not in result.text
    assert re.sub(r"\[masked key \w+\]", KEY, saved.read_text()) == whole and saved.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("content", "structured", "is_added"),
    [
        ([], {"a": 1}, True),
        ([text("Found them.")], {"rows": ["x"]}, True),
        ([text("x\ny")], {"result": "x\ny"}, False),
        ([text(json.dumps({"a": "é\nb", "c": True}))], {"a": "é\nb", "c": True}, False),
    ],
)
async def test_a_structured_result_is_told_once(folders, content, structured, is_added):
    result = await result_of(folders, result={"content": content, "structuredContent": structured})
    expected = [each["text"] for each in content] + [json.dumps(structured)] * is_added
    assert result.text == "\n\n".join(expected)


async def test_images_are_made_fit_and_other_data_is_saved(folders):
    content = [
        {"type": "image", "mimeType": "image/jpeg", "data": png((9000, 10))},
        {"type": "image", "mimeType": "image/png", "data": "bm8gaW1hZ2U="},
        {"type": "audio", "mimeType": "audio/mpeg", "data": "c291bmQ="},
        {"type": "resource", "resource": {"uri": "note://1", "text": "a note"}},
    ]
    LocalServer(folders)
    async with scripted_agent(folders, call("mcp__s__do", result={"content": content})) as agent:
        await agent.prompt("go")
        words, image = agent.results[0].content
        assert Image.open(io.BytesIO(base64.b64decode(image["data"]))).width < 9000 and "a note" in words["text"]
        saved = re.findall(r"saved as (\S+)\]", words["text"])
        assert [Path(each).read_bytes() for each in saved] == [b"no image", b"sound"]


@pytest.mark.parametrize(
    ("wish", "words"),
    [
        ({"result": {"content": [text("no such row")], "isError": True}}, "no such row"),
        ({"error": {"code": -32602, "message": f"bad {KEY}"}}, "bad [masked key"),
        ({"error": {"code": 1, "message": f"{'x' * 3980}{KEY}"}}, "x[masked key"),
        ({"result": {"content": 5}}, "malformed"),
        ({"line": '{"jsonrpc": "2.0", "id": ID, "result": 5}'}, "not valid JSON-RPC"),
        ({"line": "x" * 1024, "times": 33 * 1024}, "more than 32"),
    ],
)
async def test_a_failure_is_an_error_result(folders, wish, words):
    result = await result_of(folders, **wish)
    assert result.is_error and words in result.text


async def test_half_a_surrogate_pair_loses_no_result(folders):
    line = '{"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "cut \\ud83d"}]}}'
    assert (await result_of(folders, line=line)).text == "cut ?"


async def test_a_parameter_that_a_service_refuses_goes_by_another_name(folders):
    LocalServer(folders, tools=[tool("find", **{"$top": {"type": "integer"}, "_top": {"type": "array"}})])
    async with scripted_agent(folders, call("mcp__s__find", _top_0=3, _top=[])) as agent:
        await agent.prompt("go")
        [properties] = [it.parameters["properties"] for it in agent.model.requests[0].tools if "mcp" in it.name]
        assert properties == {"_top_0": {"type": "integer"}, "_top": {"type": "array", "items": {}}}
        assert agent.results[0].text == 'ran find {"$top": 3, "_top": []}'


def test_what_is_no_schema_becomes_words():
    odd, fine = {"type": "number", "minimum": 0, "exclusiveMinimum": True}, {"type": "string", "pattern": "(?!a)"}
    schema = {"type": "object", "properties": {"odd": odd, "fine": fine}, "required": ["odd", 5]}
    parameters = server_tool({"name": "a", "inputSchema": schema}).parameters
    loose = {"type": "number", "description": json.dumps(odd)}
    assert parameters == {"type": "object", "properties": {"odd": loose, "fine": fine}, "required": ["odd"]}


async def test_resources_are_listed_and_read_and_a_link_loads_the_reader(folders):
    resources = [{"uri": f"{kind}://{n}", "name": "n", "text": f"text {n}"} for n, kind in enumerate(("a", "ui", "a"))]
    LocalServer(folders, entry={**DEFERRED, "toolExposure": {"do": "direct"}}, resources=resources, page=2)
    LocalServer(folders, "secret", {"exposure": "hidden"}, resources=resources)
    replies = [
        call("mcp__s__do", result={"content": [{"type": "resource_link", "uri": "a://2", "name": "two"}]}),
        call("read_mcp_resource", server="s", uri="a://2"),
        call("read_mcp_resource", server="secret", uri="a://2"),
        call("tool_search", query="list_mcp_resources"),
        call("list_mcp_resources"),
        call("list_mcp_resources", server="s"),
    ]
    async with scripted_agent(folders, *replies) as agent:
        await agent.prompt("go")
        link, read, hidden, _, everything, page = agent.results
        assert "read_mcp_resource" in link.text and read.text.endswith("text 2") and hidden.is_error
        assert [each["uri"] for each in json.loads(everything.text)["resources"]] == ["a://0", "a://2"]
        assert json.loads(page.text)["nextCursor"] == "2"


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("42 it's all slow", {"pr": "42", "focus": "it's all slow"}),
        ('focus="a b" 42', {"focus": "a b", "pr": "42"}),
        ("x=1", {"pr": "x=1"}),
    ],
)
async def test_a_prompt_is_a_command_even_before_its_server_has_connected(folders, words, arguments):
    listed = [{"name": "pr", "required": True}, {"name": "focus"}]
    LocalServer(folders, entry=DEFERRED, prompts=[{"name": "review it", "arguments": listed}])
    async with scripted_agent(folders) as agent:
        await agent.prompt(f"/s:review-it {words}")
        assert agent.model.texts("user")[0] == f"review it with {json.dumps(arguments)}"
        await agent.prompt("/s:review-it")
        assert await until(lambda: agent.ui.notified("Usage: /s:review-it <pr> [focus]"))
        assert len(agent.model.requests) == 1


async def test_one_odd_tool_does_not_cost_a_server_its_others(folders):
    odd = [
        {"name": "bare"},
        {"name": "untyped", "inputSchema": {"properties": {"a": {"type": "string"}}}},
        {**tool("lists"), "outputSchema": {"type": "array"}},
        {**tool("broken"), "description": 5},
        None,
    ]
    LocalServer(folders, tools=[*odd, tool("fine")])
    async with scripted_agent(folders) as agent:
        await agent.prompt("go")
        assert offered(agent) == [f"mcp__s__{name}" for name in ("bare", "untyped", "lists", "fine")]
        assert "description" in agent.ui.notified("s lists a malformed tool, broken")


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"structuredContent": {"a": None}}, '{"a": null}'),
        ({}, "(no output)"),
        ({"content": [text("done"), {"type": "video", "url": "a"}]}, 'done\n\n{"type": "video", "url": "a"}'),
    ],
)
async def test_an_odd_result_is_not_lost_since_the_call_has_happened(folders, result, expected):
    found = await result_of(folders, result=result)
    assert (found.text, found.is_error) == (expected, False)


async def test_keys_are_masked_in_what_a_server_lists_and_in_saved_data(folders):
    listed = [tool("do", f"{'x' * 7980}{KEY}", key={"type": "string", "default": KEY})]
    LocalServer(folders, entry={"env": {"MY_TOKEN": KEY}}, tools=listed, prompts=[{"name": "p", "description": KEY}])
    blob = {"uri": "a://b", "blob": base64.b64encode(b"\xff" + KEY.encode()).decode()}
    wish = call("mcp__s__do", result={"content": [{"type": "resource", "resource": blob}]})
    async with scripted_agent(folders, wish) as agent:
        await agent.prompt("go")
        assert KEY[:12] not in str(agent.model.requests[0].tools)
        assert KEY not in agent.pi._host.commands["s:p"].description
        [saved] = re.findall(r"saved as (\S+)\]", agent.results[0].text)
        assert Path(saved).read_bytes().startswith(b"\xff[masked key")


def test_what_a_service_refuses_is_taken_out_of_a_schema():
    def mended(**schema):
        return server_tool({"name": "a", "inputSchema": {"type": "object", **schema}}).parameters

    array = {"type": "array"}
    assert mended(properties={"examples": array})["properties"] == {"examples": {**array, "items": {}}}
    assert mended(**{"not": {"required": ["a"]}, "enum": [{}]}) == {"type": "object"}
    nowhere = {"$ref": "#/components/a"}
    assert mended(properties={"a": nowhere})["properties"] == {"a": {"description": json.dumps(nowhere)}}
    kept = {"properties": {"a": {"$ref": "#/$defs/b"}, "$c": {"$ref": "#"}}, "$defs": {"b": {"default": nowhere}}}
    assert list(mended(**kept)["properties"].values()) == list(kept["properties"].values())
    assert "$top" not in json.dumps(mended(anyOf=[{"properties": {"$top": {}}, "required": ["$top"]}]))
