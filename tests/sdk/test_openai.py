"""OpenAI's SDK, with only its base URL and key changed."""

import json

import openai
import pytest
from provider import ARGUMENTS, AUDIO, IMAGE, TEXT

HELLO = [{"role": "user", "content": "How often do I water a fern?"}]
WEATHER = {
    "name": "weather",
    "description": "Gives the forecast for a city.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def charged(gateway):
    row = gateway.journal()[0]
    assert (row["status"], row["estimated"]) == ("success", False)
    return row["cost"]


def test_a_plain_chat(gateway):
    raw = gateway.openai().chat.completions.with_raw_response.create(model="small", messages=HELLO)
    assert raw.parse().choices[0].message.content == TEXT
    assert raw.headers["x-doorward-request-id"] == gateway.journal()[0]["id"]
    sent = gateway.provider.calls[-1]
    assert sent.body == raw.http_request.content
    assert sent.headers["authorization"] == "Bearer sk-provider"
    assert charged(gateway) == 0.00012


def test_a_stream_that_did_not_ask_for_usage_is_counted_and_has_no_empty_chunk(gateway):
    stream = gateway.openai().chat.completions.create(model="small", messages=HELLO, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in stream) == TEXT
    assert charged(gateway) == 0.00012


def test_a_stream_that_asked_for_usage_gets_it(gateway):
    chats, options = gateway.openai().chat.completions, {"include_usage": True}
    with chats.stream(model="small", messages=HELLO, stream_options=options) as stream:
        assert stream.get_final_completion().usage.total_tokens == 110


def test_responses_plain_and_streamed(gateway):
    responses = gateway.openai().responses
    assert responses.create(model="small", input="Hello").output_text == TEXT
    events = list(responses.create(model="small", input="Hello", stream=True))
    assert "".join(event.delta for event in events[1:-1]) == TEXT
    assert charged(gateway) == 0.00012


def test_a_broken_stream_raises_and_is_charged(gateway):
    client = gateway.openai()
    with pytest.raises(openai.APIError, match="connection broke"):
        list(client.chat.completions.create(model="breaks", messages=HELLO, stream=True))
    with pytest.raises(openai.APIError, match="connection broke"):
        list(client.responses.create(model="breaks", input="Hello", stream=True))
    assert all(row["counted"] and row["estimated"] for row in gateway.journal()[:2])


def test_a_chats_tool_loop_withholds_only_the_poisoned_result(gateway, poison):
    chats = gateway.openai().chat.completions
    options = {"model": "small", "tools": [{"type": "function", "function": WEATHER}]}
    asked = chats.create(messages=HELLO, tool_choice="required", **options).choices[0].message
    assert json.loads(asked.tool_calls[0].function.arguments) == ARGUMENTS
    results = [
        {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": text}
        for text in ("Sunny, 18 degrees.", poison)
    ]
    for next_turn in ([], HELLO):
        answer = chats.create(messages=[*HELLO, asked, *results, *next_turn], **options)
        assert answer.choices[0].message.content == TEXT
        sent = gateway.provider.calls[-1].json
        assert (sent["tools"], sent["messages"][2]) == (options["tools"], results[0])
        assert sent["messages"][3]["content"].startswith("[Doorward withheld this tool result")


def test_a_responses_tool_loop_withholds_a_poisoned_result(gateway, poison):
    responses = gateway.openai().responses
    options = {"model": "small", "tools": [{"type": "function", **WEATHER}]}
    [call] = responses.create(input=HELLO, tool_choice="required", **options).output
    result = {"type": "function_call_output", "call_id": call.call_id, "output": poison}
    assert responses.create(input=[*HELLO, call, result], **options).output_text == TEXT
    assert b"evil" not in gateway.provider.calls[-1].body


def test_an_image_in_a_chat_passes_and_is_noted(gateway):
    picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{IMAGE}"}}
    messages = [{"role": "user", "content": [picture]}]
    gateway.openai().chat.completions.create(model="small", messages=messages)
    assert gateway.provider.calls[-1].json["messages"] == messages
    assert gateway.journal()[0]["scan"] == [{"part": "image", "verdict": "unscannable", "count": 1}]


def test_images_are_made_and_edited(gateway):
    images = gateway.openai().images
    assert len(images.generate(model="small", prompt="A fern", n=2).data) == 2
    assert charged(gateway) == 0.08
    files = [("a.png", AUDIO, "image/png"), ("b é.png", b"PNG", "image/png")]
    assert images.edit(model="small", prompt="Greener", image=files).data[0].b64_json == IMAGE
    assert AUDIO in gateway.provider.calls[-1].body
    assert charged(gateway) == 0.04


def test_embeddings(gateway):
    answer = gateway.openai().embeddings.create(model="small", input=["A fern"])
    assert answer.data[0].embedding == [0.5, 1.0]
    assert charged(gateway) == 0.0001


def test_speech(gateway):
    speech = gateway.openai().audio.speech.create(model="small", voice="alloy", input="Héllo")
    assert speech.read() == AUDIO
    assert charged(gateway) == 0.00005


def test_models_are_listed_and_an_unguarded_route_is_not_found(gateway):
    assert [model.id for model in gateway.openai().models.list()] == ["small"]
    with pytest.raises(openai.NotFoundError, match="forwards only"):
        gateway.openai().post("/batches", cast_to=object, body={})
