"""The providers that pit knows without any configuration. Their ids are Pi's."""

from typing import Literal, NamedTuple

MESSAGES = "anthropic-messages"
COMPLETIONS = "openai-completions"
RESPONSES = "openai-responses"
GEMINI = "google-generative-ai"
MISTRAL = "mistral-conversations"

AZURE = "azure"
BEDROCK = "amazon-bedrock"
VERTEX = "google-vertex"
CLOUDS = (AZURE, BEDROCK, VERTEX)

# Each value of `api`, and the adapter module that speaks it.
AdapterName = Literal["anthropic_messages", "openai_completions", "openai_responses", "gemini"]
ADAPTERS: dict[str, AdapterName] = {
    MESSAGES: "anthropic_messages",
    COMPLETIONS: "openai_completions",
    RESPONSES: "openai_responses",
    GEMINI: "gemini",
    MISTRAL: "openai_completions",
    "azure-openai-responses": "openai_responses",
    "bedrock-converse-stream": "anthropic_messages",
    "google-vertex": "gemini",
}


class BuiltinProvider(NamedTuple):
    """`variable` holds the API key. A cloud has no `base_url` here, since its address depends on the account."""

    id: str
    name: str
    variable: str
    api: str
    base_url: str
    default_model: str


# In order of preference, for choosing a default model.
# fmt: off
_ROWS = (
    ("anthropic", "Anthropic", "ANTHROPIC_API_KEY", MESSAGES, "https://api.anthropic.com", "claude-opus-5-5"),
    ("openai", "OpenAI", "OPENAI_API_KEY", RESPONSES, "https://api.openai.com/v1", "gpt-6.2-sol"),
    ("google", "Google Gemini", "GEMINI_API_KEY", GEMINI, "https://generativelanguage.googleapis.com/v1beta",
     "gemini-4-argon"),
    ("deepseek", "DeepSeek", "DEEPSEEK_API_KEY", COMPLETIONS, "https://api.deepseek.com", "deepseek-v4-pro"),
    ("xai", "xAI", "XAI_API_KEY", RESPONSES, "https://api.x.ai/v1", "grok-4.7"),
    ("mistral", "Mistral", "MISTRAL_API_KEY", MISTRAL, "https://api.mistral.ai", "mistral-medium-latest"),
    ("moonshotai", "Moonshot AI", "MOONSHOT_API_KEY", COMPLETIONS, "https://api.moonshot.ai/v1", "kimi-k2.7-code"),
    ("zai", "Z.ai Coding Plan", "ZAI_API_KEY", COMPLETIONS, "https://api.z.ai/api/coding/paas/v4", "glm-5.3"),
    ("minimax", "MiniMax", "MINIMAX_API_KEY", MESSAGES, "https://api.minimax.io/anthropic", "MiniMax-M3"),
    ("openrouter", "OpenRouter", "OPENROUTER_API_KEY", COMPLETIONS, "https://openrouter.ai/api/v1",
     "moonshotai/kimi-k2.7-code"),
    ("vercel-ai-gateway", "Vercel AI Gateway", "AI_GATEWAY_API_KEY", MESSAGES, "https://ai-gateway.vercel.sh",
     "zai/glm-5.3"),
    ("fireworks", "Fireworks", "FIREWORKS_API_KEY", COMPLETIONS, "https://api.fireworks.ai/inference/v1",
     "accounts/fireworks/models/kimi-k3"),
    ("together", "Together AI", "TOGETHER_API_KEY", COMPLETIONS, "https://api.together.ai/v1", "moonshotai/Kimi-K3"),
    ("groq", "Groq", "GROQ_API_KEY", COMPLETIONS, "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
    ("cerebras", "Cerebras", "CEREBRAS_API_KEY", COMPLETIONS, "https://api.cerebras.ai/v1", "gpt-oss-120b"),
    ("baseten", "Baseten", "BASETEN_API_KEY", COMPLETIONS, "https://inference.baseten.co/v1", "zai-org/GLM-5.3"),
    ("nvidia", "NVIDIA NIM", "NVIDIA_API_KEY", COMPLETIONS, "https://integrate.api.nvidia.com/v1",
     "nvidia/nemotron-3.5-super-vl-120b-a12b"),
    ("huggingface", "Hugging Face", "HF_TOKEN", COMPLETIONS, "https://router.huggingface.co/v1",
     "moonshotai/Kimi-K2.7-Code"),
    (AZURE, "Azure OpenAI", "AZURE_OPENAI_API_KEY", "azure-openai-responses", "", "gpt-6.2-sol"),
    (BEDROCK, "Amazon Bedrock", "AWS_BEARER_TOKEN_BEDROCK", "bedrock-converse-stream", "",
     "global.anthropic.claude-opus-5-5"),
    (VERTEX, "Google Vertex AI", "GOOGLE_CLOUD_API_KEY", "google-vertex", "", "gemini-4-argon"),
)
# fmt: on
BUILTIN_PROVIDERS = {row[0]: BuiltinProvider(*row) for row in _ROWS}
