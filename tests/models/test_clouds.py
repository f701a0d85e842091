"""Bedrock, Vertex, Foundry, Azure and Databricks: our request beside their SDKs', on loopback."""

import base64
import json
import logging
import os
import socket
import struct
import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_agent.core.messages import ToolMessage, UserMessage
from jupyter_agent.core.model import ModelError
from jupyter_agent.core.secrets import Secrets
from jupyter_agent.models import framing
from jupyter_agent.models.access import access_to
from jupyter_agent.models.providers import split_name
from tests.models.test_requests import AWKWARD, conversation
from tests.models.user import KEY
from tests.models.vendor import Answer, events_of, refusal, stream

TOKEN = "eyJhbGciOi.eyJhdWQiOi.c2lnbmF0dXJl"
CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
PROFILE = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc"
CREDENTIALS = ("authorization", "api-key", "x-api-key", "x-goog-user-project")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    look_up, elsewhere = socket.getaddrinfo, []

    def guarded(host, *rest, **more):
        if host != "127.0.0.1":
            elsewhere.append(host)
            raise OSError("Tests stay on this machine.")
        return look_up(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not elsewhere


@pytest.fixture
def env(no_keys, monkeypatch, home):
    """Sets variables, for a user who has signed in nowhere."""
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}/bin")
    return lambda **values: [monkeypatch.setenv(name, str(v)) for name, v in values.items()]


@pytest.fixture
def root(vendor):
    return vendor.url.removesuffix("/v1")


@pytest.fixture
def user(env, new_user):
    return new_user(base_url="")


def frame(payload, **headers):
    head = b"".join(
        bytes([len(name) + 1]) + f":{name.replace('_', '-')}\7".encode()
        + len(value).to_bytes(2) + value.encode()
        for name, value in headers.items()
    )  # fmt: skip
    body = json.dumps(payload).encode()
    start = struct.pack(">II", len(head) + len(body) + 16, len(head))
    start += zlib.crc32(start).to_bytes(4) + head + body
    return start + zlib.crc32(start).to_bytes(4)


def frames(events):
    encoded = (base64.b64encode(json.dumps(event).encode()).decode() for event in events)
    return b"".join(frame({"bytes": e}, event_type="chunk", message_type="event") for e in encoded)


def amazon(body):
    return Answer(body, headers={"content-type": "application/vnd.amazon.eventstream"})


def assert_same(vendor, headers=CREDENTIALS):
    ours, theirs = vendor.requests[-2:]
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    assert [*map(ours.headers.get, headers)] == [*map(theirs.headers.get, headers)]


def claude_again(client, vendor, model, answer):
    """Our last request, through Anthropic's SDK. Returns the events that it read."""
    fields = {"model": model, "stream": True} | vendor.requests[-1].body
    fields.pop("anthropic_version", None)
    vendor.will(answer)
    return list(client.messages.create(**fields))


def openai_again(create, vendor, protocol):
    vendor.will(stream(protocol))
    create(**vendor.requests[-1].body).close()


@pytest.fixture
def aws(env, home, root):
    (home / "credentials").write_text(
        "[work]\naws_access_key_id=AKIDEXAMPLE\naws_secret_access_key=secret-of-the-profile\n"
        "aws_session_token=token-of-the-session\n"
    )
    (home / "config").write_text("[profile work]\nregion=eu-west-1\n")
    env(AWS_SHARED_CREDENTIALS_FILE=home / "credentials", AWS_CONFIG_FILE=home / "config")
    env(AWS_PROFILE="work", ANTHROPIC_BEDROCK_BASE_URL=root)


def signature_holds(seen, root, service="bedrock"):
    """Worked out again from what arrived, as AWS does."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    scope, names, signature = (p.split("=")[1] for p in seen.headers["authorization"].split(", "))
    headers = {name: seen.headers[name] for name in names.split(";")}
    request = AWSRequest("POST", root + seen.path, headers, seen.raw)
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDEXAMPLE", "secret-of-the-profile"), service, "eu-west-1")
    text = signer.string_to_sign(request, signer.canonical_request(request))
    return scope == signer.scope(request) and signature == signer.signature(text, request)


@pytest.mark.parametrize("model", [CLAUDE, PROFILE])
def test_bedrock_is_signed_with_the_users_profile(user, vendor, aws, root, model, caplog):
    import anthropic

    user.set(extra_body={"top_k": None})
    answer = amazon(frames(events_of("anthropic", calls=[("run_script", {"source": "1"})])))
    vendor.will(answer)
    with caplog.at_level(logging.DEBUG):
        reply = user.ask(f"bedrock:{model}")
    assert (reply.message.text, reply.message.calls[0].arguments) == ("Hello.", {"source": "1"})
    assert "token-of-the-session" not in caplog.text + user.secrets.redact("token-of-the-session")
    assert "cache_control" in vendor.requests[0].body["messages"][-1]["content"][-1]

    client = anthropic.AnthropicBedrock(aws_profile="work")
    assert claude_again(client, vendor, model, answer)[-1].type == "message_stop"
    assert_same(vendor, ["x-amz-security-token"])
    assert all(signature_holds(seen, root) for seen in vendor.requests)
    vendor.requests[0].raw += b" "
    assert not signature_holds(vendor.requests[0], root)


def test_bedrock_takes_an_api_key_with_no_library(user, vendor, env, root, monkeypatch):
    import anthropic

    env(AWS_BEARER_TOKEN_BEDROCK=KEY, AWS_REGION="us-east-1", ANTHROPIC_BEDROCK_BASE_URL=root)
    slow_down = {"message_type": "exception", "exception_type": "throttlingException"}
    answer = amazon(frames(events_of("anthropic")))
    vendor.will(amazon(frame({"message": "Please wait."}, **slow_down)), answer)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "botocore.session", None)
        assert user.ask(f"bedrock:{CLAUDE}").usage.cost > 0
    claude_again(anthropic.AnthropicBedrock(), vendor, CLAUDE, answer)
    assert_same(vendor)


def test_other_models_on_bedrock_speak_openais_protocols(user, vendor, aws, root):
    for protocol, model, path in [
        ("chat", "openai.gpt-oss-120b-1:0", "/openai/v1/chat/completions"),
        ("responses", "global.openai.gpt-6.2-sol", "/openai/v1/responses"),
    ]:
        seen = conversation(user, vendor, protocol, f"bedrock:{model}")
        assert (seen.path, seen.body["model"], signature_holds(seen, root)) == (path, model, True)


USE = {"toolUseId": "tooluse_1", "name": "run_script"}
USAGE = {"inputTokens": 7, "outputTokens": 2, "cacheReadInputTokens": 3, "totalTokens": 12}
CONVERSE_EVENTS = [
    ("messageStart", {"role": "assistant"}),
    ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"reasoningContent": {"text": "Hm."}}}),
    ("contentBlockDelta", {"contentBlockIndex": 1, "delta": {"text": "Hello."}}),
    ("contentBlockStart", {"contentBlockIndex": 2, "start": {"toolUse": USE}}),
    ("contentBlockDelta", {"contentBlockIndex": 2, "delta": {"toolUse": {"input": '{"source"'}}}),
    ("contentBlockDelta", {"contentBlockIndex": 2, "delta": {"toolUse": {"input": ': "1"}'}}}),
    ("messageStop", {"stopReason": "tool_use"}),
    ("metadata", {"usage": USAGE}),
]
CONVERSE_STREAM = amazon(
    b"".join(frame(e, event_type=kind, message_type="event") for kind, e in CONVERSE_EVENTS)
)
CONVERSE_BLOCKS = [
    {"reasoningContent": {"reasoningText": {"text": "Hm."}}},
    {"text": "Hello."},
    {"toolUse": USE | {"input": {"source": "1"}}},
]
CONVERSE_WHOLE = {
    "output": {"message": {"role": "assistant", "content": CONVERSE_BLOCKS}},
    "stopReason": "tool_use",
    "usage": USAGE,
}


@pytest.mark.parametrize("model", ["us.amazon.nova-2-lite-v1:0", "meta.llama3-3-70b-instruct-v1:0"])
def test_converse_is_spoken_as_botocore_speaks_it(user, vendor, aws, root, model):
    from botocore.session import Session

    streams = "nova" in model
    vendor.will(*[CONVERSE_STREAM if streams else Answer(CONVERSE_WHOLE)] * 3)
    user.set(effort="low", temperature=0.5, max_tokens=99)
    reply = user.ask(f"bedrock:{model}")
    said, usage = reply.message, reply.usage
    assert (said.thinking, said.text, said.calls[0].arguments) == ("Hm.", "Hello.", {"source": "1"})
    assert (usage.input_tokens, usage.cached_tokens, usage.output_tokens) == (10, 3, 2)

    result = ToolMessage("tooluse_1", "run_script", "1")
    user.ask(f"bedrock:{model}", *AWKWARD, said, result, UserMessage("More."))
    ours = vendor.requests[-1]
    assert signature_holds(ours, root)
    assert ours.body["inferenceConfig"] == {"maxTokens": 99, "temperature": 0.5}
    roles = [message["role"] for message in ours.body["messages"]]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
    assert (b'"image"' in ours.raw) == streams

    def with_bytes(part):
        return {"bytes": base64.b64decode(part["bytes"])} if "bytes" in part else part

    client = Session().create_client("bedrock-runtime", endpoint_url=root)
    fields = json.loads(ours.raw, object_hook=with_bytes) | {"modelId": model}
    if streams:
        read = list(client.converse_stream(**fields)["stream"])
        assert read == [{kind: event} for kind, event in CONVERSE_EVENTS]
    else:
        assert client.converse(**fields).items() >= CONVERSE_WHOLE.items()
    client.close()
    assert_same(vendor, ["x-amz-security-token"])


@pytest.mark.parametrize(
    ("name", "variable", "value", "words"),
    [
        ("azure:d", "AZURE_OPENAI_AD_TOKEN", TOKEN, "the Entra ID token .*the token in AZURE"),
        ("azure:d", "AZURE_OPENAI_API_KEY", KEY, "the API key .*the key in AZURE"),
        ("foundry:d", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", KEY, "the Entra ID token"),
        ("vertex:gemini-3", "CLOUDSDK_AUTH_ACCESS_TOKEN", KEY, "the access token"),
        ("databricks:e", "DATABRICKS_TOKEN", KEY, "the access token"),
    ],
)
def test_a_refused_token_is_called_a_token(user, vendor, env, root, name, variable, value, words):
    env(GOOGLE_CLOUD_PROJECT="p", **{variable: value})
    user.set(base_url=root)
    vendor.will(refusal(401, "Unauthorized."))
    with pytest.raises(ModelError, match=words):
        user.ask(name)


@given(st.lists(st.dictionaries(st.text(), st.text()), max_size=4), st.integers(1, 40))
def test_amazons_frames_are_read_however_they_are_cut(events, size):
    whole = frames(events)
    chunks = (whole[start : start + size] for start in range(0, len(whole), size))
    assert list(map(json.loads, framing.amazon_events(chunks))) == events


def test_a_damaged_frame_is_an_error(user, vendor, aws):
    vendor.will(*[amazon(frames(events_of("anthropic")).replace(b"chunk", b"chunK"))] * 2)
    with pytest.raises(ModelError, match="a frame is damaged"):
        user.ask(f"bedrock:{CLAUDE}")


@pytest.fixture
def google(env, home, root, vendor):
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    text = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption())
    account = {"type": "service_account", "project_id": "acme", "client_email": "a@acme.invalid"}
    account |= {"private_key": text.decode(), "token_uri": f"{root}/token"}
    (home / "account.json").write_text(json.dumps(account))
    vendor.metadata["/token"] = Answer({"access_token": "ya29.the-token", "expires_in": 3600})
    env(GOOGLE_APPLICATION_CREDENTIALS=home / "account.json", GOOGLE_CLOUD_QUOTA_PROJECT="payer")


def test_claude_on_vertex_uses_googles_default_credentials(user, vendor, env, google, root):
    import anthropic

    env(CLOUD_ML_REGION="us-east5", ANTHROPIC_VERTEX_BASE_URL=f"{root}/v1")
    conversation(user, vendor, "anthropic", f"vertex:{(model := 'claude-sonnet-4-5@20250929')}")
    assert len(vendor.lookups) == 1  # the token is kept
    client = anthropic.AnthropicVertex(project_id="acme")
    claude_again(client, vendor, model, stream("anthropic"))
    assert_same(vendor, ["authorization"])


def test_gemini_on_vertex(user, vendor, env, google, root):
    from google import genai

    env(GOOGLE_CLOUD_PROJECT="mine", GOOGLE_CLOUD_LOCATION="europe-west4")
    env(GOOGLE_VERTEX_BASE_URL=root)
    vendor.will(stream("gemini"), stream("gemini"))
    user.ask("vertex:gemini-3.8-flash")
    assert user.record("vertex:gemini-3.8-flash").vision
    place = {"project": "mine", "location": "europe-west4"}
    client = genai.Client(vertexai=True, **place, http_options={"api_version": "v1"})
    list(client.models.generate_content_stream(model="gemini-3.8-flash", contents="Hi."))
    ours, theirs = vendor.requests
    assert (ours.path, ours.body["contents"]) == (theirs.path, theirs.body["contents"])
    assert [*map(ours.headers.get, CREDENTIALS)] == [*map(theirs.headers.get, CREDENTIALS)]


@pytest.fixture
def az(env, home):
    """Azure's command line, signed in. It notes what it is asked."""
    printed = json.dumps({"accessToken": TOKEN, "expires_on": 2**33})
    (home / "az").write_text(f"#!/bin/sh\necho \"$@\" >> {home}/asked\necho '{printed}'\n")
    (home / "az").chmod(0o755)
    return home / "asked"


@pytest.mark.parametrize("with_key", [True, False])
def test_claude_in_foundry(user, vendor, env, root, az, with_key):
    import anthropic

    env(ANTHROPIC_FOUNDRY_BASE_URL=f"{root}/anthropic/", ANTHROPIC_FOUNDRY_API_KEY=KEY * with_key)
    conversation(user, vendor, "anthropic", "foundry:our-deployment")
    how = {} if with_key else {"azure_ad_token_provider": lambda: TOKEN}
    claude_again(anthropic.AnthropicFoundry(**how), vendor, "our-deployment", stream("anthropic"))
    assert_same(vendor, (*CREDENTIALS, "anthropic-version"))
    assert with_key or az.read_text().count("https://ai.azure.com") == 1


@pytest.mark.parametrize("source", ["sign-in", "variable", "command"])
def test_an_entra_token_goes_as_bearer(user, vendor, env, root, az, source):
    import openai

    env(AZURE_OPENAI_ENDPOINT=f"{root}/", AZURE_OPENAI_AD_TOKEN=TOKEN * (source == "variable"))
    user.set(api_key_command=f"echo {TOKEN}" * (source == "command"))
    conversation(user, vendor, "responses", "azure:prod-chat")
    client = openai.OpenAI(base_url=f"{root}/openai/v1/", api_key=lambda: TOKEN)
    openai_again(client.responses.create, vendor, "responses")
    assert_same(vendor)
    assert az.exists() == (source == "sign-in")
    assert TOKEN not in user.secrets.redact(TOKEN)


def test_a_deployment_is_offered_reasoning_until_it_refuses(user, vendor, env, root):
    env(AZURE_OPENAI_ENDPOINT=root, AZURE_OPENAI_API_KEY=KEY)
    assert user.record(name := "azure:prod-chat").vision
    refused = "Unsupported parameter: 'reasoning.summary' is not supported with this model."
    busy = 'data: {"type": "error", "error": {"code": "too_many_requests"}}\n\n'
    vendor.will(refusal(400, refused), busy, stream("responses"))
    assert user.ask(name).message.text == "Hello."
    asked = [{"reasoning", "include"} & seen.body.keys() for seen in vendor.requests]
    assert asked == [{"reasoning", "include"}, set(), set()]


@pytest.mark.parametrize("with_token", [True, False])
def test_databricks(user, vendor, env, root, home, with_token):
    from databricks.sdk import WorkspaceClient

    oauth = {"authorization_endpoint": f"{root}/authorize", "token_endpoint": f"{root}/token"}
    vendor.metadata["/oauth-authorization-server"] = Answer(oauth)
    vendor.metadata["/databricks-config"] = Answer({"oidc_endpoint": f"{root}/oidc"})
    issued = {"access_token": TOKEN, "token_type": "Bearer", "expires_in": 3600}
    vendor.metadata["/token"] = Answer(issued)
    if with_token:
        env(DATABRICKS_HOST=root, DATABRICKS_TOKEN=KEY)
    else:
        (home / ".databrickscfg").write_text(
            f"[DEFAULT]\nhost={root}\nclient_id=a\nclient_secret=b"
        )
    vendor.will(stream("chat"))
    user.ask("databricks:databricks-claude-sonnet-5-5")
    with pytest.warns(DeprecationWarning):
        client = WorkspaceClient().serving_endpoints.get_open_ai_client()
    openai_again(client.chat.completions.create, vendor, "chat")
    assert_same(vendor)


AZURE = "https://r.openai.azure.com"
GOOGLE = "googleapis.com/v1/projects/p/locations"


@pytest.mark.parametrize(
    ("name", "variables", "chosen", "expected"),
    [
        ("azure:d", {}, f"{AZURE}/", f"{AZURE}/openai/v1"),
        ("azure:d", {}, f"{AZURE}/openai/v1/responses", f"{AZURE}/openai/v1"),
        ("azure:d", {}, f"{AZURE}/api/projects/p", f"{AZURE}/openai/v1"),
        ("azure:d", {}, f"{AZURE}/openai/responses?api-version=1", f"{AZURE}/openai?api-version=1"),
        ("azure:d", {}, f"{AZURE}/openai/deployments/d/chat/completions?api-version=1",
         f"{AZURE}/openai/v1"),
        ("azure:d", {}, "https://gateway/team", "https://gateway/team"),
        ("foundry:d", {}, f"{AZURE}/anthropic/v1/messages", f"{AZURE}/anthropic/v1"),
        ("foundry:d", {"ANTHROPIC_FOUNDRY_RESOURCE": "r"}, "",
         "https://r.services.ai.azure.com/anthropic/v1"),
        ("bedrock:claude", {"AWS_REGION": "eu-west-1"}, "",
         "https://bedrock-runtime.eu-west-1.amazonaws.com"),
        ("bedrock:claude", {}, "https://bedrock-mantle.us-east-1.api.aws",
         "https://bedrock-mantle.us-east-1.api.aws/anthropic/v1"),
        ("bedrock:anthropic.claude", {"AWS_ENDPOINT_URL": "https://aws.example"}, "",
         "https://aws.example"),
        ("vertex:gemini", {}, "", f"https://aiplatform.{GOOGLE}/global/publishers/google"),
        ("vertex:claude", {"CLOUD_ML_REGION": "eu"}, "",
         f"https://aiplatform.eu.rep.{GOOGLE}/eu/publishers/anthropic"),
        ("vertex:meta/llama", {"GOOGLE_CLOUD_LOCATION": "us-east5"}, "",
         f"https://us-east5-aiplatform.{GOOGLE}/us-east5/endpoints/openapi"),
        ("databricks:e", {"DATABRICKS_HOST": "w.example/?o=1"}, "",
         "https://w.example/serving-endpoints"),
        ("databricks:e", {"DATABRICKS_HOST": "https://w.example/ml/endpoints/e?o=1#x"}, "",
         "https://w.example/serving-endpoints"),
        ("databricks:e", {}, "https://adb-1.2.azuredatabricks.net/editor/notebooks/3?o=1",
         "https://adb-1.2.azuredatabricks.net/serving-endpoints"),
        ("databricks:e", {}, "https://w.cloud.databricks.com/ai-gateway/mlflow/v1",
         "https://w.cloud.databricks.com/ai-gateway/mlflow/v1"),
        ("databricks:e", {}, "https://gateway/team", "https://gateway/team"),
        ("databricks:e", {}, "https://w.example/serving-endpoints/e/invocations",
         "https://w.example/serving-endpoints"),
    ],
)  # fmt: skip
def test_addresses_as_people_give_them(env, name, variables, chosen, expected):
    env(GOOGLE_CLOUD_PROJECT="p", **variables)
    assert access_to(*split_name(name), Secrets()).base_url(chosen) == expected


@pytest.mark.parametrize(
    ("name", "library", "variable", "command"),
    [
        (f"bedrock:{CLAUDE}", "botocore.session", "AWS_BEARER_TOKEN_BEDROCK", "aws sso login"),
        ("vertex:gemini-3", "google.auth", "CLOUDSDK_AUTH_ACCESS_TOKEN", "gcloud auth"),
        ("azure:d", "azure.identity", "AZURE_OPENAI_API_KEY", "az login"),
        ("databricks:e", "databricks.sdk.core", "DATABRICKS_TOKEN", "databricks auth login"),
    ],
)
def test_with_no_sign_in_nothing_is_sent_and_both_remedies_are_named(
    user, vendor, env, root, monkeypatch, name, library, variable, command
):
    env(GOOGLE_CLOUD_PROJECT="p")
    user.set(base_url=root)
    with pytest.raises(ModelError, match=f"Set {variable}, or sign in with `{command}"):
        user.ask(name)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(
        ModelError, match=f"not installed. Set {variable}, or run `%pip .*{command}"
    ):
        user.ask(name)
    assert not vendor.requests


def test_a_region_cannot_name_another_host(user, env):
    env(AWS_REGION="example.invalid/", AWS_BEARER_TOKEN_BEDROCK=KEY)
    with pytest.raises(ModelError, match="AWS_REGION may hold only"):
        user.ask(f"bedrock:{CLAUDE}")


@pytest.mark.parametrize(
    ("answer", "fine", "words"),
    [
        (refusal(400, "messages: Field required"), True, "answers for"),
        (refusal(400, "The provided model identifier is invalid."), False, "does not know"),
        (refusal(403, "The security token included in the request is expired"), False, "sign-in"),
        (refusal(400, "Invocation with on-demand throughput isn't supported."), False, "prefix"),
        (Answer("<html>", 404), False, "base_url"),
    ],
)
def test_the_doctor_tries_the_real_path_with_no_messages(
    user, vendor, aws, root, answer, fine, words
):
    user.set(base_url=root)
    vendor.will(answer)
    verdict, said = user.models.check(f"bedrock:{CLAUDE}")[-1]
    assert (verdict, words in said) == (fine, True), said
    assert "messages" not in vendor.requests[0].body


@pytest.mark.parametrize(
    ("name", "protocol", "model"),
    [
        ("anthropic/claude-opus-4-1", "anthropic", "claude-opus-4-1"),
        ("publishers/anthropic/models/claude-opus-4-1", "anthropic", "claude-opus-4-1"),
        ("publishers/google/models/gemini-2.5-pro", "gemini", "gemini-2.5-pro"),
        ("google/gemma-3", "chat", "google/gemma-3"),
    ],
)
def test_vertex_takes_a_name_as_its_console_shows_it(name, protocol, model):
    provider, found = split_name(f"vertex:{name}")
    assert (provider.protocol, found) == (protocol, model)


def test_a_missing_key_file_is_named_by_its_variable(user, env, home):
    env(GOOGLE_CLOUD_PROJECT="p", GOOGLE_APPLICATION_CREDENTIALS=home / "moved.json")
    with pytest.raises(
        ModelError, match="GOOGLE_APPLICATION_CREDENTIALS is set to a file that does not"
    ):
        user.ask("vertex:gemini-2.5-pro")


@pytest.mark.parametrize(
    ("status", "said", "words"),
    [
        (403, "The request signature we calculated does not match", "did not accept the sign-in"),
        (401, "The principal `a` lacks the required data action `b`", "denied access"),
    ],
)
def test_a_wrong_secret_is_told_from_a_missing_role(user, vendor, aws, status, said, words):
    vendor.will(refusal(status, said), refusal(status, said))
    with pytest.raises(ModelError, match=words):
        user.ask(f"bedrock:{CLAUDE}")
