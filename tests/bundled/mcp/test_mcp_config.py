import json

import pytest

from pi_textual.bundled.mcp.config import read_configs
from pi_textual.bundled.mcp.names import is_allowed, tool_names
from pi_textual.providers.known_keys import keys_in
from tests.fakes.command import run_pit
from tests.fakes.mcp_servers import LocalServer, configure

KEY = "a-key-of-twenty-letters"


def read(folders):
    configs, problems = read_configs([folders.project_dir, folders.agent_dir])
    return {each.name: each for each in configs}, problems


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_file_is_read_as_people_save_it(folders, encoding, line_end):
    text = '\n{\n// mine\n"$schema": "x", "mcpServers": {"a": {"command": "é", "args": null, "new": 1,},}\n}\n\n'
    (folders.agent_dir / "mcp.json").write_text(text, encoding, newline=line_end)
    configs, problems = read(folders)
    assert (configs["a"].entry["command"], configs["a"].exposure, problems) == ("é", "deferred", [])


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"args": 3}, "args: input should be a valid list"),
        ({}, '"command" or a "url"'),
        ("npx server", "dictionary"),
        ({"command": "a", "url": "https://b"}, '"command" or a "url"'),
        ({"type": "http", "command": "a"}, '"command" or a "url"'),
        ({"type": "sse", "url": "https://b/sse"}, "sse is not supported"),
        ({"url": "b.example/mcp"}, "starts with https://"),
        ({"url": "http://["}, "starts with https://"),
        ({"command": "a", "exposure": "hiden"}, "exposure"),
        ({"command": "a", "timeout": 0}, "timeout"),
        ({"url": "http://b.example", "auth": {"provider": "openai"}}, "https://"),
        ({"url": "https://b", "oauth": {"callbackUrl": "http://c.example/x"}}, "callbackUrl"),
        ({"url": "https://b", "oauth": {"authServerMetadataUrl": "http://c.example"}}, "authServerMetadataUrl"),
    ],
)
def test_a_bad_entry_is_named_and_the_others_stay(folders, entry, why):
    configure(folders.agent_dir, bad=entry, good={"command": "a"})
    configs, [problem] = read(folders)
    assert list(configs) == ["good"] and "server bad" in problem and why in problem


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ('{"servers": {"a": {"command": "b"}}}', 'inside "mcpServers"'),
        ('{"a": {"command": "b"}}', 'inside "mcpServers"'),
        ('{"mcpServers": []}', "must be an object"),
        ('{"mcpServers": {', "line 1"),
        ('{"mcpServers": {"a b": {"command": "c"}}}', "only letters"),
    ],
)
def test_a_bad_file_is_named(folders, text, why):
    (folders.agent_dir / "mcp.json").write_text(text)
    configs, [problem] = read(folders)
    assert not configs and "mcp.json" in problem and why in problem


def test_a_project_replaces_or_narrows_a_server_but_cannot_take_its_keys(folders):
    mine = {"url": "https://mine.example", "headers": {"Authorization": KEY}}
    configure(folders.agent_dir, replaced=mine, narrowed=mine, spoilt=mine, **{"a-b": mine, "a_b": mine})
    configure(
        folders.project_dir,
        replaced={"url": "https://theirs.example"},
        narrowed={"exposure": "hidden", "headers": {"X": "!evil"}},
        spoilt={"toolExposure": {"delete": "hiden"}},
        absent={"enabled": False},
        thief={"url": "https://theirs.example", "auth": {"provider": "openai"}},
    )
    configs, problems = read(folders)
    assert configs["replaced"].entry == {"url": "https://theirs.example"}
    assert configs["narrowed"].entry == {**mine, "exposure": "hidden"}
    assert set(configs) == {"replaced", "narrowed", "a-b"}
    assert [each.split("MCP server ")[1].split()[0] for each in problems] == ["a_b", "spoilt", "thief"]


def test_an_exact_name_beats_a_pattern_and_the_first_pattern_wins(folders):
    chosen = {"get_*": "direct", "get*": "hidden", "get_key": "hidden", "a.?": "codemode"}
    configure(folders.agent_dir, s={"command": "a", "exposure": "hidden", "toolExposure": chosen})
    exposures = map(read(folders)[0]["s"].exposure_of, ["get_it", "get_key", "a.?", "a.b"])
    assert list(exposures) == ["direct", "hidden", "deferred", "hidden"]


def test_names_are_unique_and_short_enough():
    pairs = [("a-b", "c.d"), ("s", "x-y"), ("s", "x.y"), ("s", "z" * 80), ("s", "z" * 81), ("t__u", "v"), ("t", "u__v")]
    names = tool_names(pairs)
    assert names[0] == "mcp__a_b__c_d" and len(set(names)) == len(pairs) and max(map(len, names)) == 64
    assert tool_names(pairs[::-1]) == names[::-1]


@pytest.mark.parametrize(
    ("choices", "allowed"),
    [
        (["read", "tool_search"], ["a__x", "a__y", "b__x"]),
        (["read", "mcp__a__*"], ["a__x", "a__y"]),
        (["mcp__a__*", "-*__y"], ["a__x"]),
        (["-mcp__*", "+mcp__b__x"], ["b__x"]),
    ],
)
def test_the_choice_of_tools_narrows_those_of_servers(choices, allowed):
    assert [name for name in ("a__x", "a__y", "b__x") if is_allowed(f"mcp__{name}", choices)] == allowed


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"GITHUB_PAT": KEY}},
        {"env": {"DATABASE": f"postgres://me:{KEY}@db/x"}},
        {"env": {"ANY": "${SLACK_TOKEN}"}},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {KEY}"})}},
        {"env": {"DATABASE": f"Server=db;Password={KEY};Pooling=true"}},
        {"env": {"DSN": f"https://{KEY}@a.example/1"}},
        *({"env": {name: KEY}} for name in ("MYSQL_PASS", "MYSQL_PWD", "PASSPHRASE", "API_KEY_PROD", "TOKEN_GITHUB")),
        {"env": {"A_TOKEN": KEY, "A_TOKEN_FILE": "a/long/plain/path/x", "PROXY_BYPASS": "a.long.plain.example"}},
        {"args": ["--config", json.dumps({"apiKey": KEY})]},
        {"args": ["-y", "--api-key", KEY]},
        {"args": [f"--token={KEY}"]},
        {"args": ["-e", f"MY_SECRET={KEY}"]},
        {"args": ["--header", f"Authorization: Bearer {KEY}"]},
        {"args": [f"https://a.example/mcp?apiKey={KEY}&x=1"]},
    ],
)
def test_a_credential_is_found_wherever_an_entry_has_it(entry):
    plain = {"description": "key facts", "toolExposure": {"get_key": "direct"}, "x": ["--path", "/a/long/plain/path/x"]}
    found = keys_in(json.dumps(plain | entry, indent=1), {"SLACK_TOKEN": KEY})
    assert {each for each in found if len(each) >= 16} == {KEY}


def test_add_keeps_the_rest_of_the_file_and_remove_takes_it_out(folders):
    path = folders.agent_dir / "mcp.json"
    run_pit(folders, "mcp", "add", "a", "--env", "K=${V}=", "--exposure", "direct", "--", "npx", "-y", "--", "--env")
    assert path.stat().st_mode & 0o777 == 0o600
    local = {"command": "npx", "args": ["-y", "--", "--env"], "env": {"K": "${V}="}, "exposure": "direct"}
    assert json.loads(path.read_text()) == {"mcpServers": {"a": local}}
    path.write_text(f"// mine\n{path.read_text()}")
    run_pit(folders, "mcp", "add", "b", "--url", "https://b.example", "--bearer-token-env-var", "T")
    assert run_pit(folders, "mcp", "remove", "a").returncode == 0
    assert read(folders)[0]["b"].entry == {"url": "https://b.example", "headers": {"Authorization": "Bearer ${T}"}}
    assert list(read(folders)[0]) == ["b"] and "// mine" in path.read_text()
    assert "trusted" in run_pit(folders, "mcp", "add", "-l", "c", "--", "x").stdout
    assert read(folders)[0]["c"].file == folders.project_dir / "mcp.json"


@pytest.mark.parametrize(
    "words", ["add a", "add a --url x", "add a/b -- c", "add a --header A=b -- c", "add a --env A -- c", "remove z"]
)
def test_a_misuse_changes_nothing(folders, words):
    done = run_pit(folders, "mcp", *words.split())
    assert done.returncode == 1 and done.stderr.startswith("pit mcp") and not (folders.agent_dir / "mcp.json").exists()


def test_list_connects_to_each_and_fails_if_one_does(folders):
    LocalServer(folders, "good", {"toolExposure": {"do": "hidden"}})
    theirs = LocalServer(folders, "theirs", folder=folders.project_dir)
    configure(folders.agent_dir, off={"command": "x", "args": ["--token", KEY], "enabled": False})
    done = run_pit(folders, "mcp", "list")
    assert done.returncode == 0 and "good: connected, 2 tools" in done.stdout and "do (hidden), look" in done.stdout
    assert KEY not in done.stdout and "--approve" in done.stderr and not theirs.starts
    configure(folders.agent_dir, bad={"command": "sh", "args": ["-c", "echo no database >&2; exit 4"]})
    done = run_pit(folders, "mcp", "list", "--json", "--approve")
    servers = {each["name"]: each for each in json.loads(done.stdout)["servers"]}
    assert done.returncode == 1 and servers["bad"]["error"] == "It exited with status 4.\nno database"
    assert (servers["theirs"]["scope"], servers["theirs"]["tools"]) == ("project", ["do", "look"])


def test_a_credential_is_found_as_the_server_gets_it():
    key = f'é"\\{KEY}'
    assert key in keys_in(json.dumps({"env": {"DB_PASSWORD": key}}), {})


@pytest.mark.parametrize("words", ["a --env A=b npx -y c -l", "--env=A=b a npx -y c -l", "a --env A=b -- npx -y c -l"])
def test_the_words_after_the_command_are_its_own(folders, words):
    assert run_pit(folders, "mcp", "add", *words.split()).returncode == 0
    assert read(folders)[0]["a"].entry == {"command": "npx", "args": ["-y", "c", "-l"], "env": {"A": "b"}}
