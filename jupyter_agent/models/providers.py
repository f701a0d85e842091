"""Every provider: its protocol, address, key and quirks. A new vendor is one entry."""

import re
from collections.abc import Mapping
from dataclasses import field, replace
from types import MappingProxyType
from typing import Any

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.secrets import is_secret_value
from jupyter_agent.core.text import one_line
from jupyter_agent.models.facts import FULL_TOOLS, Facts

THINKS = FULL_TOOLS | Facts(reasoning=True)
# A deployment's name tells nothing, so everything is tried, and what is refused is remembered.
DEPLOYED = THINKS | Facts(shows_thinking=True, vision=True)


@frozen
class Provider:
    name: str
    label: str
    protocol: str  # a module of this package, imported on first use
    base_url: str = ""
    key_variables: tuple[str, ...] = ()
    suggested: str = ""
    needs_key: bool = True
    key_header: str = ""  # if it is not the protocol's usual one
    address_variable: str = ""  # the one that the vendor's own clients read
    priced_as: str = ""  # its id in genai-prices
    assumed: Facts = field(default_factory=Facts)  # until its own metadata says otherwise
    lists_models: bool = False  # GET /models describes them (Chat Completions only)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    quirks: frozenset[str] = frozenset()  # see chat.py
    key_check: str = ""  # a path that refuses a wrong key, if /models takes any
    usual_output: int = 0  # tokens, where a request with no limit reserves too much credit
    cloud: str = ""  # a module of `clouds`, which finds its address and signs in
    families: Mapping[str, str] = field(default_factory=dict)  # other protocols, by name pattern
    name_prefix: str = ""  # a pattern for what its console puts before a model's own name


@frozen
class Offer:
    """One entry of the set-up card or the picker."""

    provider: str
    label: str
    model: str  # provider:name
    ready: bool  # it can be used as it is
    needs_key: bool  # a key has to be entered first
    note: str = ""


_ALL = (
    Provider(
        "anthropic", "Anthropic", "anthropic", "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",), "claude-sonnet-5-5", priced_as="anthropic",
        address_variable="ANTHROPIC_BASE_URL",
    ),
    Provider(
        "openai", "OpenAI", "responses", "https://api.openai.com/v1",
        ("OPENAI_API_KEY",), "gpt-6.2-sol", priced_as="openai", address_variable="OPENAI_BASE_URL",
    ),
    Provider(
        "gemini", "Google Gemini", "gemini", "https://generativelanguage.googleapis.com/v1beta",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"), "gemini-3.8-flash", priced_as="google",
        assumed=THINKS | Facts(vision=True, window=1_000_000),
        address_variable="GOOGLE_GEMINI_BASE_URL",
    ),
    Provider(
        "openrouter", "OpenRouter", "chat", "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",), "anthropic/claude-sonnet-5.5", lists_models=True,
        quirks=frozenset({"marks_cache", "nests_effort"}), key_check="/key", usual_output=16_000,
    ),
    Provider(
        "deepseek", "DeepSeek", "chat", "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",), "deepseek-v4-pro", priced_as="deepseek", assumed=THINKS,
        lists_models=True, quirks=frozenset({"requires_reasoning"}),
    ),
    Provider(
        "mistral", "Mistral", "chat", "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",), "mistral-large-latest", priced_as="mistral", lists_models=True,
        assumed=FULL_TOOLS | Facts(counts_stream=False),  # it reports usage without being asked
        quirks=frozenset({"short_ids", "strict_roles"}),
    ),
    Provider(
        "xai", "xAI", "chat", "https://api.x.ai/v1",
        ("XAI_API_KEY",), "grok-4.7", priced_as="x-ai", assumed=THINKS | Facts(vision=True),
        quirks=frozenset({"reasoning_counted_apart"}),
    ),
    Provider(
        "moonshot", "Moonshot", "chat", "https://api.moonshot.ai/v1",
        ("MOONSHOTAI_API_KEY", "MOONSHOT_API_KEY"), "kimi-k3.1-pro", priced_as="moonshotai",
        assumed=THINKS, lists_models=True, quirks=frozenset({"requires_reasoning"}),
    ),
    Provider(
        "alibaba", "Alibaba", "chat", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",), "qwen-plus",
    ),
    Provider(
        "minimax", "MiniMax", "chat", "https://api.minimax.io/v1",
        ("MINIMAX_API_KEY",), "MiniMax-M4", priced_as="minimax", assumed=THINKS,
        extra_body={"reasoning_split": True},
    ),
    Provider(
        "azure", "Azure OpenAI", "responses", "", ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN"),
        key_header="api-key", priced_as="azure", address_variable="AZURE_OPENAI_ENDPOINT",
        cloud="azure", assumed=DEPLOYED,
    ),
    Provider(
        "foundry", "Microsoft Foundry", "anthropic", "",
        ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"), key_header="x-api-key",
        priced_as="azure", address_variable="ANTHROPIC_FOUNDRY_BASE_URL", cloud="azure",
        assumed=DEPLOYED, families={r"^(gpt-|o\d)": "responses"},
    ),
    Provider(
        "bedrock", "Amazon Bedrock", "chat", "", ("AWS_BEARER_TOKEN_BEDROCK",), priced_as="aws",
        address_variable="ANTHROPIC_BEDROCK_BASE_URL", cloud="aws",
        families={
            r"amazon\.(nova|titan)|meta\.llama|cohere\.|ai21\.|writer\.palmyra-x|deepseek\.r1"
            r"|mistral\.(mixtral|mistral-7b|\w+-\w+-2[45]0)": "converse",
            r"claude|anthropic|^arn:": "anthropic", r"openai\.gpt-\d": "responses",
        },
    ),
    Provider(
        "vertex", "Vertex AI", "chat", "",
        ("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_OAUTH_ACCESS_TOKEN"), priced_as="google",
        address_variable="GOOGLE_VERTEX_BASE_URL", cloud="google",
        families={"^claude": "anthropic", "^gemini": "gemini"},
        name_prefix=r"^(publishers/)?(anthropic/|google/(?=models/gemini))(models/)?",
    ),
    Provider(
        "databricks", "Databricks", "chat", "", ("DATABRICKS_TOKEN",), priced_as="databricks",
        address_variable="DATABRICKS_HOST", cloud="databricks", quirks=frozenset({"no_empty_text"}),
    ),
    Provider(
        "ollama", "Ollama", "ollama", "http://127.0.0.1:11434", ("OLLAMA_API_KEY",),
        needs_key=False, address_variable="OLLAMA_HOST",
    ),
    Provider(
        "compatible", "The server", "chat", "", ("JUPYTER_AGENT_API_KEY",),
        needs_key=False, lists_models=True,
    ),
    Provider(
        "local", "The embedded model", "chat", suggested="qwen3.5-4b", needs_key=False,
        assumed=Facts(free=True),
        # Thinking would cost minutes a round on a processor.
        extra_body={"chat_template_kwargs": {"enable_thinking": False}, "return_progress": True},
    ),
)  # fmt: skip
PROVIDERS: Mapping[str, Provider] = MappingProxyType({entry.name: entry for entry in _ALL})


def may_be_key(text: str) -> bool:
    return is_secret_value(text) or bool(re.search(r"[A-Za-z0-9]{24}", text))


def _quoted(name: str) -> str:
    """The name for an error message, unless it may be a key: errors are saved."""
    return "(what looks like a key)" if may_be_key(name) else repr(one_line(name, 60))


def provider_named(name: str) -> Provider:
    if name.lower() == "acp":
        raise AgentError(
            "An acp: agent has its own login and address, so this does not apply to it."
        )
    if name.lower() not in PROVIDERS:
        raise AgentError(
            f"There is no provider {_quoted(name)}. Use one of: {', '.join(PROVIDERS)}, acp. "
            "An Ollama model needs the provider too, as in ollama:qwen3:8b."
        )
    return PROVIDERS[name.lower()]


def split_name(name: str) -> tuple[Provider, str]:
    parts = re.fullmatch(r"([^:]+):\s*(\S.*)", name.strip())
    if not parts or not name.strip().isprintable():
        raise AgentError(
            f"{_quoted(name)} does not name a model. Write provider:name, such as "
            f"anthropic:{PROVIDERS['anthropic'].suggested} or ollama:qwen3."
        )
    provider = provider_named(parts[1].strip())
    model = re.sub(provider.name_prefix, "", parts[2]) or parts[2]
    for pattern, protocol in provider.families.items():
        if re.search(pattern, model, re.I):
            return replace(provider, protocol=protocol), model
    return provider, model
