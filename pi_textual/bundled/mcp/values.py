"""A server's entry with its variables and commands worked out, and its credentials masked from then on."""

from pi_textual.bundled.mcp.config import Config
from pi_textual.extensions import ExtensionAPI
from pi_textual.extensions.helpers import Json, escape_value, expand_header, expand_value


async def expanded_entry(pi: ExtensionAPI, config: Config) -> Json:
    """PitError names a variable that is not set, or a command that failed."""
    entry, cwd = config.entry, pi.ctx.cwd
    env, headers, oauth = {}, {}, dict(entry.get("oauth", {}))
    # What a command prints, or a variable puts into a header, is a secret by any name.
    secrets = []
    for name, value in entry.get("env", {}).items():
        env[name] = await expand_value(value, pi.env, f"its variable {name}", cwd)
        if value.startswith("!") and not env[name].startswith(("/", "http")):
            secrets.append(env[name])
    for name, value in entry.get("headers", {}).items():
        headers[name] = await expand_header(value, pi.env, f"its header {name}", cwd)
        if value not in (headers[name], escape_value(headers[name])):
            secrets.append(headers[name])
    if "clientSecret" in oauth:
        oauth["clientSecret"] = await expand_header(oauth["clientSecret"], pi.env, "its clientSecret", cwd)
    expanded = {**entry, "env": env, "headers": headers, "oauth": oauth}
    pi.mask_keys_in({"entry": expanded, "others": [{"secret": each} for each in secrets]})
    return expanded
