"""A loopback model that reports large usage, in the four API formats that the presets' programs use."""

import json
import re
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 20_000
OUTPUT_TOKENS = 30_000
SUBAGENT_PROMPT = "Run the delegated commands."
_SHELL_TOOLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec": "cmd"}
_SUBAGENT_TOOLS = {
    "Agent": {"description": "work", "prompt": SUBAGENT_PROMPT, "subagent_type": "general-purpose"},
    "task": {"description": "work", "prompt": SUBAGENT_PROMPT, "subagent_type": "general"},
    "invoke_agent": {"agent_name": "generalist", "prompt": SUBAGENT_PROMPT},
    "spawn_agent": {"message": SUBAGENT_PROMPT, "task_name": "work", "fork_turns": "none"},
}


class ExpensiveModel(ThreadingHTTPServer):
    """Answers each conversation with one shell call per item of `commands`, then with `final_text`.

    With `delegates`, the main conversation starts a subagent, which gets the shell calls.
    """

    daemon_threads = True

    def __init__(self, commands, *, final_text="Done.", delay_seconds=0.5, delegates=False):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.commands, self.final_text = commands, final_text
        self.delay_seconds, self.delegates = delay_seconds, delegates
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.received, self.answered = [], []
        """Request bodies. A request is not answered if the client disconnects during the delay."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Ignore the connection resets of programs that were stopped."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def choose_call(self, body):
        """Return the next tool call as (id, name, arguments), or None for the final text."""
        tool_names = set(re.findall(r'"name": "(\w+)"', json.dumps([body.get("tools"), body.get("input")])))
        text = json.dumps(body)
        turn = len(set(re.findall(r"call_mock[0-9a-f]{12}", text)))
        call_id = f"call_mock{uuid.uuid4().hex[:12]}"
        if self.delegates and "# How to answer" in text:
            name = next((name for name in _SUBAGENT_TOOLS if name in tool_names), None)
            if name and turn == 0:
                return call_id, name, _SUBAGENT_TOOLS[name]
            if turn == 1 and name == "spawn_agent":
                return call_id, "wait_agent", {"timeout_ms": 600_000}
            return None
        name = next((name for name in _SHELL_TOOLS if name in tool_names), None)
        if name is None or turn >= len(self.commands):
            return None
        return call_id, name, {_SHELL_TOOLS[name]: self.commands[turn]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        # Codex falls back from WebSocket to HTTP on this status.
        self.send_error(426 if self.headers.get("Upgrade") else 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        build_response = next((build for suffix, build in _FORMATS.items() if path.endswith(suffix)), None)
        if build_response is None:
            return self.send_error(404)
        self.server.received.append(body)
        time.sleep(self.server.delay_seconds)
        is_streamed = body.get("stream") or "streamGenerate" in path
        response, events = build_response(body, self.server.choose_call(body), self.server.final_text)
        data = ("".join(map(_format_event, events)) if is_streamed else json.dumps(response)).encode()
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            return None
        return self.server.answered.append(body)


def _format_event(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _build_anthropic_response(body, call, text):
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": call[2]}
        empty_block = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, empty_block = {"type": "text", "text": text}, {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": text}
    ending = {"stop_reason": "tool_use" if call else "end_turn", "stop_sequence": None}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": body["model"],
    }
    initial_usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    usage = initial_usage | {"output_tokens": OUTPUT_TOKENS}
    return message | ending | {"content": [block], "usage": usage}, [
        {"type": "message_start", "message": message | {"content": [], "usage": initial_usage}},
        {"type": "content_block_start", "index": 0, "content_block": empty_block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _build_chat_response(body, call, text):
    message = {"role": "assistant", "content": None if call else text}
    if call:
        function = {"name": call[1], "arguments": json.dumps(call[2])}
        message["tool_calls"] = [{"index": 0, "id": call[0], "type": "function", "function": function}]
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    envelope = {"id": uuid.uuid4().hex, "created": 1, "model": body["model"], "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    return envelope | {"object": "chat.completion", "choices": [choice | {"message": message}]}, [
        envelope | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    ]


def _build_responses_response(body, call, text):
    item = {"id": uuid.uuid4().hex, "status": "completed"}
    if call and call[1] == "exec":
        item |= {"type": "custom_tool_call", "call_id": call[0], "name": "exec"}
        item |= {"input": f"await tools.exec_command({json.dumps(call[2])})"}
    elif call:
        item |= {"type": "function_call", "call_id": call[0], "name": call[1], "namespace": "collaboration"}
        item |= {"arguments": json.dumps(call[2])}
    else:
        item |= {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    response = {"id": f"resp_{uuid.uuid4().hex}", "model": body["model"], "output": [item], "usage": usage}
    return response, [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


def _build_gemini_response(body, call, text):
    part = {"functionCall": {"id": call[0], "name": call[1], "args": call[2]}} if call else {"text": text}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    response = {"candidates": [candidate], "usageMetadata": usage}
    return response, [response]


_FORMATS = {
    "/messages": _build_anthropic_response,
    "/chat/completions": _build_chat_response,
    "/responses": _build_responses_response,
    "enerateContent": _build_gemini_response,
}
