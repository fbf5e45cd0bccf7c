"""A model on loopback that gives scripted replies, in the wire formats of Anthropic, OpenAI and Gemini."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass
class Reply:
    text: str = ""
    tool: str = ""
    arguments: dict | str | None = None
    context: int = 12_000
    refuses: bool = False


class Model(ThreadingHTTPServer):
    """`aside(request)` answers what the host asks for itself, such as titles and summaries; `script` the rest."""

    def __init__(self, aside):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.aside, self.script, self.requests = aside, [], []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request):
        if (text := self.aside(request)) is not None:
            return Reply(text)
        prompt = [request.get(key) for key in ("system", "systemInstruction", "messages", "input", "contents")]
        self.requests.append(json.dumps(prompt, ensure_ascii=False))
        return self.script.pop(0) if self.script else Reply("The script has ended.")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count" in self.path.lower():
            return self._send("application/json", json.dumps({"input_tokens": 900, "totalTokens": 900}))
        reply = self.server.answer(request)
        if reply.refuses:
            error = {"type": "invalid_request_error", "message": "Refused.", "code": 400}
            return self._send("application/json", json.dumps({"type": "error", "error": error}), 400)
        if ":generateContent" in self.path:
            return self._send("application/json", json.dumps(next(_gemini(reply))))
        stream = {"messages": _anthropic, "responses": _openai, "completions": _chat}.get(
            self.path.partition("?")[0].rpartition("/")[2], _gemini
        )
        named = ((f"event: {event['type']}\n" if "type" in event else "", json.dumps(event)) for event in stream(reply))
        return self._send("text/event-stream", "".join(f"{name}data: {data}\n\n" for name, data in named))

    def _send(self, kind, body, status=200):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _id(prefix):
    return f"{prefix}_{uuid4().hex}"


def _anthropic(reply):
    usage = {"input_tokens": 10, "cache_read_input_tokens": reply.context - 10, "output_tokens": 20}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    if reply.tool:
        block = {"type": "tool_use", "id": _id("toolu"), "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if reply.tool else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(reply):
    response = {"id": _id("resp")}
    if "." in reply.tool:
        namespace, name = reply.tool.split(".")
        item = {"type": "function_call", "call_id": _id("call"), "namespace": namespace, "name": name}
        item["arguments"] = json.dumps(reply.arguments)
    elif reply.tool:
        item = {"type": "custom_tool_call", "call_id": _id("call"), "name": reply.tool, "input": reply.arguments}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": reply.text}]}
    usage = {"input_tokens": reply.context, "output_tokens": 20, "total_tokens": reply.context + 20}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item | {"id": _id("item")}}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _chat(reply):
    head = {"id": _id("chat"), "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
    function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
    call = {"index": 0, "id": _id("call"), "type": "function", "function": function}
    delta = {"role": "assistant"} | ({"tool_calls": [call]} if reply.tool else {"content": reply.text})
    usage = {"prompt_tokens": reply.context, "completion_tokens": 20, "total_tokens": reply.context + 20}
    yield head | {"choices": [{"index": 0, "delta": delta}]}
    finish = "tool_calls" if reply.tool else "stop"
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


def _gemini(reply):
    call = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
    content = {"role": "model", "parts": [call if reply.tool else {"text": reply.text}]}
    usage = {"promptTokenCount": reply.context, "candidatesTokenCount": 20, "totalTokenCount": reply.context + 20}
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
