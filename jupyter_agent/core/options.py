"""Every setting, with its type, default and meaning. `settings.py` derives the traitlets."""

from dataclasses import field
from typing import Any, Literal

from jupyter_agent.core.loading import frozen

Mode = Literal["normal", "discuss", "plan"]
Share = Literal["values", "schema"]
Tier = Literal["S", "A", "B"]
Loop = Literal["native", "code", "single", "chat"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

OFF = "off"  # as `completion_model`, it overrides a model that the environment sets


def setting(default: Any, meaning: str, *, between: tuple[float, float] | None = None) -> Any:
    return field(default=default, metadata={"help": meaning, "between": between})


UNBOUNDED = float("inf")


@frozen
class Options:
    """The settings in force at one moment."""

    model: str = setting("", "The model, as provider:name.")
    base_url: str = setting("", "Replaces the provider's address.")
    extra_headers: dict[str, str] | None = setting(None, "Headers added to each model request.")
    api_key_command: str = setting("", "A command that prints the API key.")
    acp_command: str = setting("", "The command that starts the agent of the model acp:custom.")
    effort: Effort | None = setting(None, "How much the model reasons before it replies.")
    temperature: float | None = setting(None, "How random the model's replies are.", between=(0, 2))
    max_tokens: int | None = setting(
        None, "Tokens a reply may take, reasoning included.", between=(1, UNBOUNDED)
    )
    extra_body: dict[str, Any] | None = setting(
        None, "Fields merged into each model request; a null removes one."
    )
    approve: Literal["ask", "strict", "all"] = setting(
        "ask", "strict: look-only scripts ask too. all: as if Allow always had been clicked."
    )
    prompts: Literal["auto", "cards", "text"] = setting(
        "auto", "Whether approvals are widget cards or typed answers."
    )
    mode: Mode = setting("normal", "discuss and plan are read-only.")
    normal_prompt: str = setting("", "Replaces what the model is told about Normal mode.")
    discuss_prompt: str = setting("", "Replaces what the model is told about Discuss mode.")
    plan_prompt: str = setting("", "Replaces what the model is told about Plan mode.")
    agent_mode: bool = setting(True, "false is the standard pipeline: short turns, no history.")
    tier: Tier | None = setting(None, "Overrides the capability record's tier.")
    context_window: int | None = setting(
        None, "Overrides the record's window, in tokens.", between=(1024, UNBOUNDED)
    )
    loop: Loop | None = setting(None, "Overrides how the model is asked for calls.")
    vision: bool | None = setting(None, "Overrides whether the model is sent images.")
    code_mode: bool = setting(True, "false: a model without tools gets the single-turn loop.")
    max_steps: int | None = setting(None, "Rounds a turn; unset goes by tier.", between=(4, 60))
    max_cost: float = setting(2.0, "US dollars a turn.", between=(0, UNBOUNDED))
    repeat_limits: dict[str, int] | None = setting(
        None, "By tool, the identical call that is aborted (5); the turn ends two later."
    )
    script_timeout: float | None = setting(
        None, "Seconds a script may run; unset is 3,600 headless.", between=(0, UNBOUNDED)
    )
    undo_memory: int | None = setting(
        None, "Bytes that snapshots may keep; unset is a quarter of the available memory.",
        between=(0, UNBOUNDED),
    )  # fmt: skip
    share: Share = setting("values", "schema: the model gets names, types and shapes only.")
    replay: Literal["auto", "never", "only"] = setting(
        "auto", "Whether a cell that is run again replays its turn. only never calls a model."
    )
    history: Literal["full", "code", "off"] = setting(
        "full", "What the notebook stores. code: prompts and scripts, no results or answers."
    )
    notebook: str = setting("", "The notebook's path, where no front end tells it.")
    completion_model: str = setting("", "Suggests code as you type in a cell; unset is none.")
    moderation_model: str = setting("", "Reviews shell commands; unset is the main model, or off.")
    shell_allow: tuple[str, ...] = setting((), "More commands that run without a card.")
    shell_deny: tuple[str, ...] = setting((), "More commands that are refused.")
    web_allow_hosts: tuple[str, ...] = setting((), "Private hosts that the web tools may reach.")
    max_download: int = setting(25_000_000, "Bytes a download may take.", between=(1, UNBOUNDED))

    @property
    def completer(self) -> str:
        """The model for inline completion; empty if that is off."""
        return "" if self.completion_model.lower() == OFF else self.completion_model
