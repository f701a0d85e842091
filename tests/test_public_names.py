"""Programs and habits are built on these names. Add to them; never take one away."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import jupyter_agent
from jupyter_agent import cli
from jupyter_agent.core.turn import Status
from jupyter_agent.history.check_tool import check_tool
from jupyter_agent.models.providers import provider_named
from jupyter_agent.settings import FIELDS, parse
from jupyter_agent.tools import FAMILIES
from jupyter_agent.ui.commands import all_commands
from jupyter_agent.ui.submission import FLAGS

COMMANDS = """/help /model /set /mode /plan /agent /steps /agent_steps /cd /history /clear /undo
/continue /context /cost /export /notes /remind /skills /plugins /doctor"""
SETTINGS = """model base_url extra_headers api_key_command approve prompts mode normal_prompt
discuss_prompt plan_prompt agent_mode tier context_window loop vision code_mode max_steps max_cost
repeat_limits script_timeout undo_memory share replay history notebook moderation_model shell_allow
shell_deny web_allow_hosts max_download"""
CHOICES = {
    "approve": "ask strict all",
    "prompts": "auto cards text",
    "mode": "normal discuss plan",
    "tier": "S A B",
    "loop": "native code single chat",
    "share": "values schema",
    "replay": "auto never only",
    "history": "full code off",
}
PROVIDERS = """anthropic openai gemini ollama openrouter deepseek mistral xai moonshot alibaba
minimax azure compatible local bedrock vertex foundry databricks"""
TOOLS = """run_script(source) inspect_variable(name) question(question, options) switch_mode(mode)
read_cells(ids, offset) insert_cell(source, kind, after) edit_cell(id, source, old_text)
delete_cell(id) run_cell(id) list_files(path) glob(pattern) search_code(pattern, file)
read_code(file, target, offset, limit) edit_code(file, old_text, new_text)
edit_function(file, function_name, replacement_body) multi_edit(file, edits)
create_file(path, content) delete_file(path) syntax_check(file) run_code(file)
probe_app(name, actions) bash(command, timeout) install_package(name) wait(seconds)
web_search(query) web_fetch(url) download_file(url, path) inspect_file(path) view_image(path)
fill_pdf_form(path) create_document(path) load_skill(name) notes() remind() delegate(task)"""
REFERENCE = (Path(__file__).parents[1] / "docs/reference.md").read_text("utf-8")


def test_commands_flags_and_settings_keep_their_names():
    assert set(all_commands()) >= set(COMMANDS.split())
    assert set(FLAGS) >= {"--mode", "--model", "--fresh"}
    assert set(FIELDS) >= set(SETTINGS.split())
    assert all(parse(name, v) == v for name, values in CHOICES.items() for v in values.split())
    assert all(provider_named(name).name == name for name in PROVIDERS.split())


def test_python_keeps_its_names():
    assert set(jupyter_agent.__all__) >= {"ask", "tool", "workspace", "salvage", "Turn"}
    assert list(inspect.signature(jupyter_agent.ask).parameters)[:1] == ["prompt"]
    assert set(vars(jupyter_agent.Turn("x"))) >= {"answer", "status", "steps", "usage"}
    assert set(Status) == {"done", "stopped", "limit", "error"}
    assert set(jupyter_agent.workspace.__all__) >= {
        "read",
        "search",
        "edit",
        "write",
        "run",
        "tests",
    }


def test_the_command_line_keeps_its_names(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    listed = set(re.findall(r"^ +(\w+) ", capsys.readouterr().out, re.MULTILINE))
    assert listed >= {"run", "history", "export", "strip", "trust", "eval", "doctor"}


def test_tools_keep_their_names_and_the_reference_lists_them():
    families = (import_module(f"jupyter_agent.tools.{name}") for name in FAMILIES)
    tools = [tool for family in families for tool in getattr(family, "TOOLS", ()) if tool.offered]
    tools.append(check_tool(None, None, None))
    offered = {tool.name: list(tool.spec.parameters["properties"]) for tool in tools}
    core = set(re.findall(r"^\| `(\w+)\(.*?\)` \| yes \|", REFERENCE, re.MULTILINE))
    assert core == {tool.name for tool in tools if tool.core}
    for name, arguments in re.findall(r"(\w+)\((.*?)\)", TOOLS):
        assert set(offered[name]) >= set(re.findall(r"\w+", arguments)), name
    documented = set(re.findall(r"^\| `(\w+\(.*?\))` \|", REFERENCE, re.MULTILINE))
    assert documented == {f"{name}({', '.join(names)})" for name, names in offered.items()}


def test_the_reference_says_what_the_code_says():
    text = REFERENCE.replace("\\|", "|")
    for command in all_commands().values():
        assert f"| `{f'{command.name} {command.usage}'.strip()}` | {command.help} |" in text
    for name, field in FIELDS.items():
        default = "unset" if field.default in (None, "", ()) else f"`{str(field.default).lower()}`"
        assert f"| `{name}` | {default} | {field.metadata['help']}" in text
    assert set(re.findall(r"^\| `(/\w+)", text, re.MULTILINE)) == set(all_commands())
    assert set(re.findall(r"^\| `(\w+)` \|", text, re.MULTILINE)) == set(FIELDS)
