"""A provider on loopback that answers as OpenAI and Anthropic do, and takes webhooks.

Every call uses 100 tokens in and 10 out.
"""

import json
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TEXT = "Water it weekly."
ARGUMENTS = {"city": "Oslo"}
AUDIO = b"ID3" + bytes(range(256)) * 64
IMAGE = "aW1hZ2U="


@dataclass
class Seen:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls = []
        self.webhooks = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        model = {"id": "small", "object": "model", "type": "model"}
        self.reply("application/json", json.dumps({"data": [model], "has_more": False}).encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = Seen(self.path.split("?")[0], headers, body)
        if seen.path == "/webhook":
            self.server.webhooks.append(seen)
            return self.reply("text/plain", b"")
        self.server.calls.append(seen)
        if seen.path == "/v1/audio/speech":
            return self.reply("audio/mpeg", AUDIO)
        request = {} if seen.path == "/v1/images/edits" else seen.json
        answer, events = ROUTES[seen.path](request)
        if not request.get("stream"):
            return self.reply("application/json", json.dumps(answer).encode())
        stream = "".join(map(event_text, events)).encode()
        # A body that is shorter than it was said to be is a broken connection.
        self.close_connection = request["model"] == "breaks"
        sent = stream[: len(stream) // 2] if self.close_connection else stream
        self.reply("text/event-stream", sent, len(stream))

    def reply(self, media, body, length=None):
        self.send_response(200)
        self.send_header("content-type", media)
        self.send_header("content-length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)


def event_text(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def wants_tool(request):
    return request.get("tool_choice") in ("required", {"type": "any"})


def chat(request):
    function = {"name": "weather", "arguments": json.dumps(ARGUMENTS)}
    call = {"id": "call_1", "type": "function", "function": function}
    said = {"content": None, "tool_calls": [call]} if wants_tool(request) else {"content": TEXT}
    reason = "tool_calls" if wants_tool(request) else "stop"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    head = {"id": "chatcmpl-1", "created": 1, "model": request["model"]}
    choice = {"index": 0, "finish_reason": reason, "message": {"role": "assistant", **said}}

    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    events = [chunk({"role": "assistant"}), *(chunk({"content": letter}) for letter in TEXT)]
    events.append(chunk({}, "stop"))
    if request.get("stream_options", {}).get("include_usage"):
        events.append({**chunk({}), "choices": [], "usage": usage})
    answer = {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    return answer, [*events, "[DONE]"]


def responses(request):
    text = {"type": "output_text", "text": TEXT, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [text]}
    if wants_tool(request):
        item = {"type": "function_call", "call_id": "call_1", "name": "weather"}
        item["arguments"] = json.dumps(ARGUMENTS)
    begun = {"id": "resp_1", "object": "response", "model": request["model"], "output": []}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    answer = {**begun, "status": "completed", "error": None, "output": [item], "usage": usage}
    return answer, [
        {"type": "response.created", "response": begun},
        *({"type": "response.output_text.delta", "delta": letter} for letter in TEXT),
        {"type": "response.completed", "response": answer},
    ]


def messages(request):
    block = {"type": "text", "text": TEXT}
    if wants_tool(request):
        block = {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": ARGUMENTS}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
    begun = {**head, "content": [], "usage": {"input_tokens": 100, "output_tokens": 1}}
    deltas = ({"type": "text_delta", "text": letter} for letter in TEXT)
    end = {"stop_reason": "end_turn"}
    usage = {"input_tokens": 100, "output_tokens": 10}
    return {**head, **end, "content": [block], "usage": usage}, [
        {"type": "message_start", "message": begun},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": {"output_tokens": 10}},
        {"type": "message_stop"},
    ]


def embeddings(_):
    # The SDK asks for base64. This is the floats 0.5 and 1.0.
    data = [{"object": "embedding", "index": 0, "embedding": "AAAAPwAAgD8="}]
    return {"data": data, "usage": {"prompt_tokens": 100, "total_tokens": 100}}, []


def images(request):
    return {"created": 1, "data": [{"b64_json": IMAGE}] * request.get("n", 1)}, []


ROUTES = {
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": messages,
    "/v1/messages/count_tokens": lambda _: ({"input_tokens": 100}, []),
    "/v1/embeddings": embeddings,
    "/v1/images/generations": images,
    "/v1/images/edits": images,
}
