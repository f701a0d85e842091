"""The settings effort, temperature, max_tokens and extra_body."""

import pytest

from jupyter_agent.core.errors import AgentError
from jupyter_agent.core.model import ContextOverflow, ModelError
from jupyter_agent.settings import JupyterAgent
from tests.models.test_requests import conversation, every_protocol, sdk_accepts
from tests.models.vendor import NAMES, Answer, refusal

PLACES = {
    "anthropic": ("output_config.effort", "temperature", "max_tokens"),
    "responses": ("reasoning.effort", "temperature", "max_output_tokens"),
    "chat": ("reasoning_effort", "temperature", "max_tokens"),
    "gemini": (
        "generationConfig.thinkingConfig.thinkingLevel",
        "generationConfig.temperature",
        "generationConfig.maxOutputTokens",
    ),
    "ollama": ("think", "options.temperature", "options.num_predict"),
}


def at(body, path):
    for name in path.split("."):
        body = (body or {}).get(name)
    return body


@every_protocol
def test_each_setting_reaches_the_protocols_own_field(user, vendor, protocol):
    user.set(effort="high", temperature=0.0, max_tokens=777)
    body = conversation(user, vendor, protocol).body
    effort, temperature, limit = (at(body, path) for path in PLACES[protocol])
    assert (effort.lower(), temperature, limit) == ("high", 0, 777)
    if protocol == "anthropic":  # only its older versions, on Bedrock and Vertex, have the field
        del body["temperature"]
    assert sdk_accepts(protocol, body)


@every_protocol
def test_an_unset_setting_sends_nothing(user, vendor, protocol):
    body = conversation(user, vendor, protocol).body
    assert [at(body, path) for path in PLACES[protocol][:2]] == [None, None]


@every_protocol
@pytest.mark.parametrize("effort", ["none", "minimal", "max"])
def test_every_effort_is_a_value_that_the_sdk_knows(user, vendor, protocol, effort):
    usual = conversation(user, vendor, protocol).body
    user.set(effort=effort)
    body = conversation(user, vendor, protocol).body
    assert body != usual
    assert sdk_accepts(protocol, body)


def test_openrouter_and_older_gemini_get_effort_in_their_own_form(user, vendor):
    user.set(effort="low")
    assert conversation(user, vendor, "chat", "openrouter:m").body["reasoning"] == {"effort": "low"}
    body = conversation(user, vendor, "gemini", "gemini:gemini-2.5-pro").body
    assert at(body, "generationConfig.thinkingConfig.thinkingBudget") == 1024


def test_extra_body_is_merged_at_every_depth_and_null_removes(user, vendor):
    extra = {"reasoning": {"summary": None, "mode": "x"}, "store": None, "new": {"a": [None]}}
    user.set(effort="low", extra_body=extra)
    body = conversation(user, vendor, "responses").body
    assert body["reasoning"] == {"effort": "low", "mode": "x"}
    assert (body["new"], "store" in body, list(body)[-1]) == ({"a": [None]}, False, "input")


@pytest.mark.parametrize(
    ("setting", "answer"),
    [
        ("temperature", refusal(400, "`temperature` is deprecated for this model.")),
        ("effort", Answer({"error": {"message": "Bad value", "param": "reasoning.effort"}}, 400)),
        ("effort", refusal(400, '"llama3" does not support thinking')),
        ("effort", refusal(400, "Thinking level is not supported for this model.")),
        ("max_tokens", refusal(400, "max_output_tokens: 999999 > 64000")),
        ("max_tokens", refusal(400, "The maximum context length is 131072. You asked for more.")),
        ("temperature", refusal(400, "Invalid model parameter: temperature must be under 1")),
        ("extra_body", refusal(400, "The model option top_q was not found")),
        ("extra_body", refusal(422, "top_q: Extra inputs are not permitted")),
    ],
)
def test_a_refused_value_names_its_setting_and_no_other(user, vendor, setting, answer):
    user.set(effort="max", temperature=1.5, max_tokens=999_999, extra_body={"top_q": "private"})
    vendor.will(answer)
    with pytest.raises(ModelError, match=f"`/set {setting} unset`") as raised:
        user.ask(NAMES["responses"])
    assert (str(raised.value).count("/set"), len(vendor.requests)) == (1, 1)
    assert "private" not in str(raised.value)


def test_an_overflow_is_still_one_and_names_the_limit_that_takes_up_room(user, vendor):
    user.set(max_tokens=60_000)
    vendor.will(refusal(400, "input length and `max_tokens` exceed context limit"))
    with pytest.raises(ContextOverflow, match="Lower the setting max_tokens=60000, shorten"):
        user.ask(NAMES["anthropic"])


def test_a_server_error_that_blames_a_setting_names_it(user, vendor):
    user.set(temperature=0)
    error = {"error": {"message": "temperature must be strictly positive"}}
    vendor.will(Answer(error, 500, headers={"x-should-retry": "false"}))
    with pytest.raises(ModelError, match="`/set temperature unset`"):
        user.ask(NAMES["chat"])


def test_a_word_in_an_unknown_models_name_is_no_setting(user, vendor):
    user.set(effort="low")
    vendor.will(refusal(404, "model 'olmo-3-think' not found"))
    with pytest.raises(ModelError, match="does not know the model"):
        user.ask("compatible:olmo-3-think")


def test_a_refusal_that_names_no_field_points_at_the_settings_in_force(user, vendor):
    user.set(temperature=2)
    vendor.will(refusal(400, "Invalid argument."))
    with pytest.raises(ModelError, match=r"refused the request .* temperature=2"):
        user.ask(NAMES["gemini"])


def test_the_settings_are_read_from_text(tmp_path):
    settings = JupyterAgent(tmp_path)
    settings.set("effort", "none")
    settings.set("temperature", "0")
    settings.set("extra_body", '{"a": {"b": null}, "c": [1]}', save=True)
    assert (settings.options().effort, settings.options().temperature) == ("none", 0)
    assert JupyterAgent(tmp_path).options().extra_body == {"a": {"b": None}, "c": [1]}
    settings.set("effort", "unset")
    assert settings.options().effort is None
    for name, value in [("extra_body", '{"a": NaN}'), ("extra_body", "[]"), ("max_tokens", "0")]:
        with pytest.raises(AgentError, match=f"{name} must be"):
            settings.set(name, value)
