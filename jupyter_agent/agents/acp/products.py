"""The agents that we know: how each is installed, started, and kept to our tools."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import field
from pathlib import Path
from types import MappingProxyType
from typing import Literal

from jupyter_agent.agents.mcp import SERVER_NAME
from jupyter_agent.agents.rpc import Message, part
from jupyter_agent.core.loading import frozen
from jupyter_agent.core.model import ModelError
from jupyter_agent.core.options import Options

CALL_SECONDS = 7 * 24 * 3600  # a call may wait on an approval card for a long time


@frozen
class Brief:
    """What an agent must be set up with."""

    server: Sequence[str]  # the command of our MCP server
    tools: Sequence[str]  # the names of its tools
    instructions: str
    folder: Path  # the agent's working folder, which is removed with it


@frozen
class Launch:
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    has_server: bool = False  # else `session/new` names our MCP server
    has_instructions: bool = False  # else they lead the first prompt


@frozen
class Product:
    name: str
    label: str
    program: str
    package: str  # on npm
    login: str  # the agent's own command
    launch: Callable[[Brief], Launch]
    tokens_of: Literal["prompt", "last request", "session"] = "prompt"  # what it reports at the end
    chatter: tuple[str, ...] = ()  # how its own notices begin, which it sends as if its model spoke

    @property
    def is_custom(self) -> bool:
        return not self.program

    @property
    def how_to_install(self) -> str:
        return f"Install it with `npm install -g {self.package}`"

    @property
    def how_to_log_in(self) -> str:
        return f"Run `{self.login}` in a terminal" if self.login else "Log in with its own command"

    def find(self) -> str | None:
        return _on_path(self.program)

    def command(self, options: Options) -> list[str]:
        if self.is_custom:
            return _custom_command(options.acp_command)
        if not (program := self.find()):
            raise ModelError(
                f"{self.label} is not installed: {self.program} is not on this kernel's PATH. "
                f"{self.how_to_install}, and log in with `{self.login}`."
            )
        return [program]


def _on_path(program: str) -> str | None:
    # A relative entry would let a file in the workspace stand in for the agent.
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    found = shutil.which(
        program, path=os.pathsep.join([*folders, str(Path(sys.executable).parent)])
    )
    return found and str(Path(found).absolute())


def _custom_command(line: str) -> list[str]:
    remedy = "Use `/set acp_command COMMAND`, with the command that starts your agent."
    try:
        words = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)
    except ValueError as error:
        raise ModelError(f"acp_command cannot be read: {error}. {remedy}") from None
    if not words:
        raise ModelError(f"acp:custom runs acp_command, which is not set. {remedy}")
    words = list(map(os.path.expanduser, words))
    if not (program := _on_path(words[0])):
        raise ModelError(f"acp_command names {words[0]}, {_why_no_program(words[0])} {remedy}")
    # It starts in an empty folder, where `python agent.py` would not find its file.
    return [program, *(os.path.abspath(w) if os.path.isfile(w) else w for w in words[1:])]  # noqa: PTH100, PTH113


def _why_no_program(word: str) -> str:
    if os.path.isfile(word):  # noqa: PTH113
        return "which is not executable: put its interpreter first, such as python or node."
    if word.partition("=")[0].isidentifier() and "=" in word:
        return "but no shell runs the command: to set a variable, put `env` first."
    return "which is not installed."


def _over(variable: str, ours: Message) -> dict[str, str]:
    """Our configuration, laid over any that the user keeps in the same variable."""

    def merged(below: Message, above: Message) -> Message:
        nested = {k: merged(part(below, k), v) for k, v in above.items() if isinstance(v, dict)}
        return below | above | nested

    with suppress(ValueError):
        ours = merged(part(json.loads(os.environ.get(variable, ""))), ours)
    return {variable: json.dumps(ours)}


def _codex(brief: Brief) -> Launch:
    off = "shell_tool view_image multi_agent goals apps plugins image_generation memories hooks"
    server = {"command": brief.server[0], "args": brief.server[1:], "enabled": True}
    server |= {"required": True, "startup_timeout_sec": 60, "tool_timeout_sec": CALL_SECONDS}
    configuration = {
        "developer_instructions": brief.instructions,
        "web_search": "disabled",
        "project_doc_max_bytes": 0,
        "agents": {"enabled": False},
        "features": dict.fromkeys(off.split(), False)
        # Its newer models would otherwise reach our tools only from a JavaScript tool.
        | {"code_mode": {"direct_only_tool_namespaces": [f"mcp__{SERVER_NAME}"]}},
        # Ours is declared here, since `session/new` could not set its time-out.
        "mcp_servers": {name: {"enabled": False} for name in _codex_servers()}
        | {SERVER_NAME: server},
    }
    # In its default mode a model reviews approvals, and we would be asked for none.
    environment = _over("CODEX_CONFIG", configuration) | {"INITIAL_AGENT_MODE": "read-only"}
    return Launch((), environment, has_server=True, has_instructions=True)


def _codex_servers() -> list[str]:
    """The user's own MCP servers, whose tools would bypass approval."""
    import tomllib

    folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    with suppress(OSError, ValueError):
        return list(part(tomllib.loads((folder / "config.toml").read_text("utf-8")), "mcp_servers"))
    return []


def _opencode(brief: Brief) -> Launch:
    # An agent of our own, since a user's `bash: allow` wins over a denial at the top level.
    agent = {
        "mode": "primary",
        "prompt": brief.instructions,
        "permission": {"*": "deny", f"{SERVER_NAME}_*": "allow"},
    }
    configuration = {
        "autoupdate": False,
        "share": "disabled",
        "default_agent": "jupyter-kernel",
        "experimental": {"mcp_timeout": CALL_SECONDS * 1000},
        "agent": {"title": {"disable": True}, "jupyter-kernel": agent},
    }
    environment = _over("OPENCODE_CONFIG_CONTENT", configuration)
    return Launch(
        ("acp",),
        environment,
        has_instructions=True,
    )


def _copilot(brief: Brief) -> Launch:
    server: Message = {"type": "local", "command": brief.server[0], "args": brief.server[1:]}
    server |= {"tools": ["*"], "timeout": CALL_SECONDS * 1000}
    # An empty list would leave it all of its own tools.
    available = ",".join(f"{SERVER_NAME}-{name}" for name in brief.tools or ["none"])
    arguments = (
        *("--acp", "--no-auto-update", "--no-custom-instructions", "--no-remote-export"),
        *(
            "--disable-builtin-mcps",
            f"--available-tools={available}",
            f"--allow-tool={SERVER_NAME}",
        ),
        f"--additional-mcp-config={json.dumps({'mcpServers': {SERVER_NAME: server}})}",
    )
    return Launch(arguments, has_server=True)  # `session/new` takes no stdio server


def _gemini(brief: Brief) -> Launch:
    server = {"command": brief.server[0], "args": brief.server[1:], "trust": True}
    settings = {
        "mcpServers": {SERVER_NAME: server | {"timeout": CALL_SECONDS * 1000}},
        "tools": {"core": [f"mcp_{SERVER_NAME}_{name}" for name in brief.tools]},
        "experimental": {"enableAgents": False},
        "skills": {"enabled": False},
        "hooksConfig": {"enabled": False},
    }
    (folder := brief.folder / ".gemini").mkdir()
    (folder / "settings.json").write_text(json.dumps(settings), "utf-8")
    (folder / "system.md").write_text(brief.instructions, "utf-8")
    return Launch(
        ("--acp", "--allowed-mcp-server-names", SERVER_NAME, "--extensions", "none"),
        # It ignores the settings of a folder that it does not trust.
        {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_SYSTEM_MD": str(folder / "system.md")},
        has_server=True,
        has_instructions=True,
    )


_ALL = (
    Product(
        "codex", "Codex", "codex-acp", "@agentclientprotocol/codex-acp", "codex-acp cli login",
        _codex,
    ),
    Product(
        "opencode", "OpenCode", "opencode", "opencode-ai", "opencode auth login", _opencode,
        tokens_of="last request",
    ),
    Product(
        "copilot", "GitHub Copilot", "copilot", "@github/copilot", "copilot login", _copilot,
        tokens_of="session", chatter=("Info: Disabled tools: ", "Info: Unknown tool name"),
    ),
    Product("gemini", "Gemini CLI", "gemini", "@google/gemini-cli", "gemini", _gemini),
    Product("custom", "The agent", "", "", "", lambda _: Launch()),
)  # fmt: skip
PRODUCTS: Mapping[str, Product] = MappingProxyType({product.name: product for product in _ALL})


def product_named(name: str) -> Product:
    if name not in PRODUCTS:
        known = ", ".join(f"acp:{known}" for known in PRODUCTS)
        raise ModelError(f"There is no such agent. Use one of {known}; the last runs acp_command.")
    return PRODUCTS[name]
