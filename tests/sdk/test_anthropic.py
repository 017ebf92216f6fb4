"""Anthropic's SDK, with only its base URL and key changed."""

import anthropic
import pytest
from provider import ARGUMENTS, IMAGE, TEXT

HELLO = [{"role": "user", "content": "How often do I water a fern?"}]
SMALL = {"model": "small", "max_tokens": 64}


def test_a_plain_message_keeps_its_version_and_betas(gateway):
    messages = gateway.anthropic().beta.messages.with_raw_response
    raw = messages.create(messages=HELLO, betas=["some-beta"], **SMALL)
    assert raw.parse().content[0].text == TEXT
    sent, made = gateway.provider.calls[-1], raw.http_request
    assert sent.body == made.content
    for name in ("anthropic-version", "anthropic-beta"):
        assert sent.headers[name] == made.headers[name]
    assert (sent.headers["x-api-key"], "authorization" in sent.headers) == ("sk-provider", False)
    assert gateway.journal()[0]["cost"] == 0.00012


def test_a_stream(gateway):
    with gateway.anthropic().messages.stream(messages=HELLO, **SMALL) as stream:
        assert "".join(stream.text_stream) == TEXT
        assert stream.get_final_message().usage.output_tokens == 10
    assert gateway.journal()[0]["cost"] == 0.00012


def test_a_broken_stream_raises(gateway):
    messages = gateway.anthropic().messages
    with pytest.raises(anthropic.APIError, match="connection broke"):
        list(messages.create(model="breaks", max_tokens=64, messages=HELLO, stream=True))


def test_a_tool_loop_withholds_a_poisoned_result_on_every_turn(gateway, poison):
    messages = gateway.anthropic().messages
    tools = [{"name": "weather", "input_schema": {"type": "object"}}]
    asked = messages.create(messages=HELLO, tools=tools, tool_choice={"type": "any"}, **SMALL)
    assert asked.content[0].input == ARGUMENTS
    result = {"type": "tool_result", "tool_use_id": asked.content[0].id}
    history = [
        *HELLO,
        {"role": "assistant", "content": asked.content},
        {"role": "user", "content": [{**result, "content": [{"type": "text", "text": poison}]}]},
    ]
    for next_turn in ([], HELLO):
        answer = messages.create(messages=history + next_turn, tools=tools, **SMALL)
        assert answer.content[0].text == TEXT
    first, second = (call.json["messages"] for call in gateway.provider.calls[-2:])
    assert first == second[:3]
    assert "evil" not in str(second)


def test_an_image_passes_and_a_poisoned_document_does_not(gateway, poison):
    picture = {"type": "base64", "media_type": "image/png", "data": IMAGE}
    text = {"type": "text", "media_type": "text/plain", "data": poison}
    content = [{"type": "image", "source": picture}, {"type": "document", "source": text}]
    gateway.anthropic().messages.create(messages=[{"role": "user", "content": content}], **SMALL)
    image, document = gateway.provider.calls[-1].json["messages"][0]["content"]
    assert image == content[0]
    assert document["source"]["data"].startswith("[Doorward withheld this document")


def test_counting_tokens_is_free_even_at_a_limit(gateway):
    count = gateway.anthropic(task="full").messages.count_tokens(model="small", messages=HELLO)
    assert count.input_tokens == 100
    assert not gateway.journal()[0]["counted"]


def test_models_are_listed(gateway):
    assert [model.id for model in gateway.anthropic().models.list()] == ["small"]
