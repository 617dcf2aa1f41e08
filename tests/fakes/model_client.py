"""Asking a model through the real registry and providers, without the agent."""

import json

from pi_textual.llm.messages import text_block, tool_calls_of, user_message
from pi_textual.llm.provider import Request, ToolSpec
from pi_textual.llm.reply import Reply
from pi_textual.providers.registry import ModelRegistry

READ = ToolSpec("read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}})


class ModelClient:
    def __init__(self, folders):
        self.agent_dir, self.env = folders.agent_dir, {}
        self.registry = ModelRegistry(self.agent_dir, self.env)

    def configure(self, **providers):
        self.write("models.json", {"providers": providers})

    def write(self, name, content):
        (self.agent_dir / name).write_text(content if isinstance(content, str) else json.dumps(content))
        self.registry.reload()

    async def ask(self, pattern, *messages, **options):
        """The finished message. A stream that ends early gives one whose stop reason is `error`."""
        model, level = self.registry.resolve(pattern)
        messages = [user_message(each) if isinstance(each, str) else each for each in messages or ["Hello."]]
        request = Request(model, "Be brief.", messages, **{"tools": [READ], "thinking_level": level or "off"} | options)
        reply = Reply(request)
        async for chunk in self.registry.provider_for(model).stream(request):
            list(reply.add(chunk))
        reply.end(None if reply.finish else "error")
        return reply.message


def results_for(message, *content):
    """One result for each call: `content`, or else the call's path."""
    return [
        {
            "role": "toolResult",
            "toolCallId": call["id"],
            "toolName": call["name"],
            "content": list(content) or [text_block(call["arguments"]["path"])],
            "isError": False,
            "timestamp": 0,
        }
        for call in tool_calls_of(message)
    ]
