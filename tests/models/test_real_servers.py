"""Four of the five protocols, against llama-server and Ollama running a real small model."""

import pytest

from jupyter_agent.core.events import RoundBegan, TextDelta
from jupyter_agent.core.messages import AssistantMessage, Call, Finish, ToolMessage, UserMessage
from jupyter_agent.core.model import ContextOverflow, ModelError, ToolsUnsupported
from tests.support import real_models

pytestmark = pytest.mark.heavy
QUESTION = UserMessage("What is the capital of France?")
EVERY_PROTOCOL = ["compatible:smol", "openai:smol", "anthropic:smol", "ollama:smol-tools"]


@pytest.fixture(scope="module")
def llama_url(tmp_path_factory):
    with real_models.llama_server(tmp_path_factory.mktemp("llama")) as url:
        yield url


@pytest.fixture(scope="module")
def ollama_url(tmp_path_factory):
    with real_models.ollama_server(tmp_path_factory.mktemp("ollama")) as url:
        yield url


@pytest.fixture(params=EVERY_PROTOCOL)
def name(request, user, llama_url, ollama_url):
    user.set(base_url=ollama_url if request.param.startswith("ollama") else llama_url)
    return request.param


def test_a_real_answer_streams_and_can_be_followed_up(user, name):
    reply = user.ask(name, QUESTION, tools=(), max_output_tokens=16)
    assert "Paris" in reply.message.text
    assert "".join(event.text for event in user.saw(TextDelta)) == reply.message.text
    assert isinstance(user.events[0], RoundBegan)

    more = (QUESTION, reply.message, UserMessage("And of Italy?"))
    second = user.ask(name, *more, tools=(), max_output_tokens=16)
    assert "Rome" in second.message.text
    assert second.usage.input_tokens > reply.usage.input_tokens > reply.usage.output_tokens > 0


def test_tools_calls_and_results_reach_the_model(user, name):
    call = Call("from elsewhere", "run_script", {"source": "print(city)"})
    history = (QUESTION, AssistantMessage("", (call,)))

    def tokens(result):
        answer = ToolMessage(call.id, call.name, result)
        return user.ask(name, *history, answer, max_output_tokens=1).usage.input_tokens

    short = tokens("Paris")
    assert short > 80
    assert tokens("Paris and and and") == short + 3


def test_a_reply_cut_by_the_limit_says_so(user, name):
    story = UserMessage("Tell a long story.")
    assert user.ask(name, story, tools=(), max_output_tokens=3).finish is Finish.LENGTH


def test_a_request_longer_than_the_window_is_an_overflow(user, name):
    with pytest.raises(ContextOverflow):
        user.ask(name, UserMessage("word " * (real_models.WINDOW + 99)), tools=())


@pytest.mark.parametrize("name", ["compatible:smol", "ollama:smol-tools"], indirect=True)
def test_the_servers_metadata_puts_a_tiny_model_in_code_mode(user, name):
    record = user.record(name)
    assert (record.tools, record.loop, record.tier) == (True, "code", "B")
    assert (record.context_window, record.input_price) == (real_models.WINDOW, 0)
    assert all(ok for ok, _ in user.models.check(name))


def test_ollama_is_offered_and_its_refusals_are_understood(user, ollama_url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", ollama_url)
    user.set(base_url="")
    assert "ollama:smol:latest" in [offer.model for offer in user.models.offers() if offer.ready]
    assert not user.record("ollama:smol").tools
    with pytest.raises(ToolsUnsupported):
        user.ask("ollama:smol")
    with pytest.raises(ModelError, match="ollama pull absent"):
        user.ask("ollama:absent")
