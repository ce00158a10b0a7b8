"""A stand-in for each preset's program, which writes usage where and when the real one does.

Usage: `preset_programs.py PRESET SCENARIO_FILE [the preset's arguments]`. The scenario is a JSON object:

- `commands`: one request per item, whose reply runs that shell command. A final reply follows.
- `review_commands`, `commands_by_task`: replace `commands` for a reviewer, or for the named task.
- `final_text`, `model`: the final reply's text, and the model that the program names.
- `is_delegated`: a subagent makes the requests for `commands`.
- `request_seconds`, `exit_seconds`: the duration of a request, and of the exit after the final reply.
- `request_log`: gets one line per completed request.
"""

import json
import os
import sqlite3
import subprocess
import sys
import time
import uuid
from pathlib import Path

INPUT_TOKENS, OUTPUT_TOKENS = 20_000, 30_000
REQUEST_COST_USD = 0.51
"""At the list price of claude-sonnet-4-6, which the programs that compute a cost use."""
HOME = Path.home()
SESSION_ID = str(uuid.uuid4())


def emit(event):
    print(json.dumps(event), flush=True)


def append_entry(path, entry):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.write(json.dumps(entry) + "\n")


def get_option(name):
    values = [argument.partition("=")[2] for argument in sys.argv if argument.startswith(f"{name}=")]
    return values[-1] if values else None


class Program:
    def __init__(self, model):
        self.model, self.request_count = model, 0

    def report_request(self, text, is_subagent):
        """Report one completed request. `text` is None if its reply is a tool call."""

    def exit_if_over_limit(self, text):
        pass

    def report_total(self, text):
        pass


class Claude(Program):
    def __init__(self, model):
        super().__init__(model)
        emit({"type": "system", "subtype": "init", "session_id": SESSION_ID})
        append_entry(HOME / f".claude/projects/-repo/{SESSION_ID}.jsonl", {"type": "user"})

    def report_request(self, text, is_subagent):
        block = {"type": "tool_use"} if text is None else {"type": "text", "text": text}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
        message = {"id": uuid.uuid4().hex, "model": self.model, "content": [block], "usage": usage}
        emit({"type": "assistant", "message": message, "parent_tool_use_id": "t" if is_subagent else None})
        usage["output_tokens"] = OUTPUT_TOKENS
        name = f"{SESSION_ID}/subagents/agent-1" if is_subagent else SESSION_ID
        append_entry(HOME / f".claude/projects/-repo/{name}.jsonl", {"type": "assistant", "message": message})

    def exit_if_over_limit(self, text):
        limit = get_option("--max-budget-usd")
        if limit and self.request_count * REQUEST_COST_USD >= float(limit):
            stop_reason = "tool_use" if text is None else "end_turn"
            errors = [f"Reached maximum budget (${limit})"]
            self._emit_result(subtype="error_max_budget_usd", errors=errors, stop_reason=stop_reason)
            sys.exit(1)

    def report_total(self, text):
        self._emit_result(subtype="success", result=text)

    def _emit_result(self, **fields):
        count = self.request_count
        usage = {"inputTokens": count * INPUT_TOKENS, "outputTokens": count * OUTPUT_TOKENS}
        usage |= {"cacheReadInputTokens": 0, "cacheCreationInputTokens": 0}
        totals = {"modelUsage": {self.model: usage}, "total_cost_usd": count * REQUEST_COST_USD}
        emit({"type": "result", "is_error": "errors" in fields, **totals, **fields})


class Codex(Program):
    def __init__(self, model):
        super().__init__(model)
        self.main_request_count = 0
        directory = HOME / time.strftime(".codex/sessions/%Y/%m/%d")
        self.logs = [
            directory / f"rollout-time-{thread_id}.jsonl" for thread_id in (SESSION_ID, uuid.uuid4())
        ]
        emit({"type": "thread.started", "thread_id": SESSION_ID})
        for path in self.logs:
            append_entry(path, {"type": "session_meta", "payload": {"session_id": SESSION_ID}})
            append_entry(path, {"type": "turn_context", "payload": {"model": model}})

    def report_request(self, text, is_subagent):
        self.main_request_count += not is_subagent
        item = {"type": "custom_tool_call"} if text is None else {"type": "message", "role": "assistant"}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        total = {"total_tokens": self.request_count * (INPUT_TOKENS + OUTPUT_TOKENS)}
        info = {"total_token_usage": total, "last_token_usage": usage}
        for entry_type, payload in (
            ("response_item", item),
            ("token_usage_record", {"response_id": uuid.uuid4().hex, "usage": usage}),
            ("event_msg", {"type": "token_count", "info": info}),
        ):
            append_entry(self.logs[is_subagent], {"type": entry_type, "payload": payload})

    def report_total(self, text):
        count = self.main_request_count
        emit({"type": "item.completed", "item": {"type": "agent_message", "text": text}})
        usage = {"input_tokens": count * INPUT_TOKENS, "output_tokens": count * OUTPUT_TOKENS}
        emit({"type": "turn.completed", "usage": usage})


class Gemini(Program):
    def __init__(self, model):
        super().__init__(model)
        emit({"type": "init", "session_id": SESSION_ID, "model": "auto"})
        append_entry(HOME / f".gemini/tmp/repo/chats/session-time-{SESSION_ID[:8]}.jsonl", {"type": "user"})

    def report_request(self, text, is_subagent):
        name = f"{SESSION_ID}/subagent" if is_subagent else f"session-time-{SESSION_ID[:8]}"
        path = HOME / f".gemini/tmp/repo/chats/{name}.jsonl"
        tokens = {"input": INPUT_TOKENS, "output": OUTPUT_TOKENS, "total": INPUT_TOKENS + OUTPUT_TOKENS}
        message = {"id": uuid.uuid4().hex, "type": "gemini", "tokens": tokens, "model": self.model}
        append_entry(path, message)
        if text is None:
            append_entry(path, message | {"toolCalls": [{"name": "run_shell_command"}]})

    def report_total(self, text):
        count = self.request_count
        emit({"type": "message", "role": "assistant", "content": text})
        stats = {"input_tokens": count * INPUT_TOKENS, "total_tokens": count * (INPUT_TOKENS + OUTPUT_TOKENS)}
        emit({"type": "result", "status": "success", "stats": stats})


class OpenCode(Program):
    def __init__(self, model):
        super().__init__(model)
        self.database = sqlite3.connect(HOME / ".local/share/opencode/opencode.db", isolation_level=None)
        self.database.executescript(
            f"""
            PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS session (id, parent_id);
            CREATE TABLE IF NOT EXISTS message (id, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, session_id, time_updated, data);
            INSERT INTO session VALUES ('{SESSION_ID}', NULL), ('child-{SESSION_ID}', '{SESSION_ID}');
            """
        )
        emit({"type": "step_start", "sessionID": SESSION_ID})

    def report_request(self, text, is_subagent):
        tokens = {"input": INPUT_TOKENS, "output": OUTPUT_TOKENS, "reasoning": 0}
        tokens["cache"] = {"read": 0, "write": 0}
        reason, part_id = "tool-calls" if text is None else "stop", uuid.uuid4().hex
        step = {"type": "step-finish", "reason": reason, "tokens": tokens, "cost": REQUEST_COST_USD}
        session_id = f"child-{SESSION_ID}" if is_subagent else SESSION_ID
        self.database.execute(
            "INSERT INTO message VALUES (?, ?)", (part_id, json.dumps({"modelID": self.model}))
        )
        row = part_id, part_id, session_id, time.time_ns() // 10**6, json.dumps(step)
        self.database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", row)
        if text is not None:
            emit({"type": "text", "sessionID": SESSION_ID, "part": {"text": text}})
        if not is_subagent:
            emit({"type": "step_finish", "sessionID": SESSION_ID, "part": step | {"id": part_id}})


class Aider(Program):
    def __init__(self, model):
        super().__init__(model)
        print(f"Main model: {model} with diff edit format", flush=True)

    def report_request(self, text, is_subagent):
        print("Tokens: 20k sent, 30k received.", flush=True)
        if text is None:
            print("The LLM did not conform to the edit format.", flush=True)


class MiniSweAgent(Program):
    def __init__(self, model):
        super().__init__(model)
        self.messages = []

    def report_request(self, text, is_subagent):
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        extra = {"response": {"model": self.model, "usage": usage}, "cost": 0.0}
        self.messages.append({"role": "assistant", "content": text, "extra": extra})
        if text is not None:
            self.messages.append({"role": "exit", "content": text, "extra": {"exit_status": "Submitted"}})
        Path(get_option("--output")).write_text(json.dumps({"messages": self.messages}))


PROGRAMS = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": OpenCode,
    "aider": Aider,
    "mini-swe-agent": MiniSweAgent,
}


def main():
    scenario = json.loads(Path(sys.argv[2]).read_text())
    program = PROGRAMS[sys.argv[1]](scenario.get("model", "claude-sonnet-4-6"))
    commands = scenario.get("commands_by_task", {}).get(os.environ["FCAO_TASKS"], scenario["commands"])
    if os.environ["FCAO_ROLE"] == "twin":
        commands = scenario["review_commands"]
    final_text = scenario.get("final_text", "Done.")
    for command in [*commands, None]:
        text = final_text if command is None else None
        time.sleep(scenario["request_seconds"])
        append_entry(Path(scenario["request_log"]), sys.argv[3:])
        program.request_count += 1
        program.report_request(text, scenario.get("is_delegated", False) and command is not None)
        program.exit_if_over_limit(text)
        if command is not None:
            subprocess.run(command.replace("$PROGRAM_PID", str(os.getpid())), shell=True, check=True)
    time.sleep(scenario.get("exit_seconds", 0))
    program.report_total(final_text)


if __name__ == "__main__":
    main()
