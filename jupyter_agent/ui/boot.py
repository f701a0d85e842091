"""What every kernel pays at start: the magic, its completer, and the record of what runs."""

import os
from typing import Any

from IPython.core.inputtransformer2 import EscapedCommand
from IPython.core.magic import no_var_expand

from jupyter_agent.history.recorder import Recorder
from jupyter_agent.kernel.drawn import Drawn


class PromptLine(EscapedCommand):
    """Claims `%agent ...` before IPython can read a trailing `?` as a request for help."""

    priority = 1

    @classmethod
    def find(cls, tokens_by_line: Any) -> "PromptLine | None":
        for tokens in tokens_by_line:
            words = [token for token in tokens[:8] if token.string.strip()][:2]
            if [word.string for word in words] == ["%", "agent"]:
                rest = words[1].line[words[1].end[1] :]
                if rest[:1].isspace() and rest.strip():
                    return cls(words[0].start)
        return None


def whole_prompt(lines: list[str]) -> list[str]:
    """Takes a cell that is all prompt out of IPython's hands, which would strip `>>>` from it."""
    if (source := "".join(lines).lstrip()).startswith("/"):
        from jupyter_agent.core.notebook import with_magic

        source = with_magic(source)
    head, _, body = source.partition("\n")
    magic, *line = head.split(None, 1) or [""]
    if magic == "%%agent":
        return [f"get_ipython().run_cell_magic('agent', {''.join(line)!r}, {body or ' '!r})\n"]
    if magic == "%agent" and not body.strip():
        return [f"get_ipython().run_line_magic('agent', {''.join(line)!r})\n"]
    return lines


def hint_at_magic(result: Any) -> None:
    """After a cell that failed because what was meant for the agent was read as Python."""
    if not (result and result.info) or result.success:
        return
    first, *more = result.info.raw_cell.strip().splitlines() or [""]
    if more and first.startswith("%agent ") and isinstance(result.error_before_exec, SyntaxError):
        print("%agent takes one line. For a longer prompt, begin the cell with %%agent.")
    elif first.startswith("/") and not more:
        from jupyter_agent.ui.commands import all_commands

        if (name := first.split()[0]) in all_commands().keys() - {"/continue"}:
            print(f"In a cell, the agent's commands follow %agent, as in: %agent {name}")


def install(shell: Any) -> None:
    if whole_prompt in shell.input_transformers_cleanup:
        return
    Recorder.of(shell)
    Drawn(shell).listen()
    shell.input_transformers_cleanup.insert(0, whole_prompt)
    shell.input_transformer_manager.token_transformers.append(PromptLine)
    # The workspace is where the kernel began, whatever a cell does before the first prompt.
    shell.meta["jupyter_agent_folder"] = os.getcwd()  # noqa: PTH109

    @no_var_expand
    def agent(line: str, cell: str | None = None) -> None:
        """Ask the agent about your data: `%agent why did sales drop in March?`

        `%%agent` takes the rest of the cell as its prompt. `@name` attaches a variable or a file.
        Flags, before the prompt: --mode normal|discuss|plan, --model PROVIDER:NAME, --fresh.
        `%agent /help` lists the commands.
        """
        from jupyter_agent.ui.magics import run_magic

        run_magic(shell, line, cell)

    def matcher(context: Any) -> dict[str, Any] | list[str]:
        if isinstance(context, str):  # IPython before 8.6 gives only the end of the last word
            if "%agent " not in (typed := shell.Completer.text_until_cursor):
                return []
            from jupyter_agent.ui.magics import word_endings

            return word_endings(shell, typed, context)
        if not (
            context.full_text.lstrip().startswith("%%agent")
            or "%agent " in context.line_with_cursor
        ):
            return {"completions": []}
        from jupyter_agent.ui.magics import matches

        return matches(shell, context)

    vars(matcher).update(matcher_api_version=2, matcher_priority=100)
    shell.register_magic_function(agent, "line_cell")
    shell.Completer.custom_matchers.append(matcher)
    shell.events.register("post_run_cell", hint_at_magic)
