"""The four wire formats of the scripted model: how each is read, answered and failed."""

import json
import re
import uuid

from tests.real.steps import INPUT_TOKENS, OUTPUT_TOKENS, Conversation, Say

TOTAL_TOKENS = INPUT_TOKENS + OUTPUT_TOKENS


def fresh(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content or ""


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"


class Anthropic:
    path = r"/messages$"

    def read(self, path, request):
        messages = []
        for message in request["messages"]:
            content = message["content"]
            blocks = content if isinstance(content, list) else []
            if message["role"] == "assistant":
                calls = any(block["type"] == "tool_use" for block in blocks)
                messages.append(("call" if calls else "assistant", text_of(content)))
            elif message["role"] == "user":
                results = [block for block in blocks if block["type"] == "tool_result"]
                messages += [("result", text_of(block.get("content"))) for block in results]
                messages.append(("user", text_of(content)))
        tools = [tool["name"] for tool in request.get("tools", [])]
        return Conversation(request["model"], tools, messages)

    def reply(self, step, model, request):
        if isinstance(step, Say):
            stop, empty = "end_turn", {"text": ""}
            block = {"type": "text", "text": step.text}
            delta = {"type": "text_delta", "text": step.text}
        else:
            stop, empty = "tool_use", {"input": {}}
            block = {"type": stop, "id": fresh("toolu"), "name": step.tool, "input": step.arguments}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": model}
        message["usage"] = usage
        if not request.get("stream"):
            return {**message, "content": [block], "stop_reason": stop}
        return [
            {"type": "message_start", "message": {**message, "content": []}},
            {"type": "content_block_start", "index": 0, "content_block": block | empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]

    def fail(self, step, model):
        status, kind, message = {
            401: (401, "authentication_error", "invalid x-api-key"),
            429: (429, "rate_limit_error", "This request would exceed your rate limit."),
            "overflow": (
                400,
                "invalid_request_error",
                "prompt is too long: 250000 tokens > 200000 maximum",
            ),
            "unknown-model": (404, "not_found_error", f"model: {model}"),
        }.get(step.error, (step.error, "api_error", "Internal server error"))
        error = {"type": kind, "message": step.message or message}
        return status, {"type": "error", "error": error}


class Chat:
    path = r"/chat/completions$"

    def read(self, path, request):
        roles = {"user": "user", "assistant": "assistant", "tool": "result"}
        messages = [
            ("call" if m.get("tool_calls") else roles[m["role"]], text_of(m.get("content")))
            for m in request["messages"]
            if m["role"] in roles
        ]
        tools = [tool["function"]["name"] for tool in request.get("tools", [])]
        return Conversation(request["model"], tools, messages)

    def reply(self, step, model, request):
        if isinstance(step, Say):
            stop, message = "stop", {"role": "assistant", "content": step.text}
        else:
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": fresh("call"), "type": "function", "function": function}
            stop, message = "tool_calls", {"role": "assistant", "tool_calls": [call]}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = TOTAL_TOKENS
        head = {"id": fresh("chat"), "object": "chat.completion", "created": 1, "model": model}
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": stop}
            return {**head, "choices": [choice], "usage": usage}
        head["object"] += ".chunk"
        return [
            {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
            "[DONE]",
        ]

    def fail(self, step, model):
        status, code, message = {
            401: (401, "invalid_api_key", "Incorrect API key provided."),
            429: (429, "rate_limit_exceeded", "Rate limit reached for requests."),
            "overflow": (
                400,
                "context_length_exceeded",
                "This model's maximum context length is 128000 tokens.",
            ),
            "unknown-model": (404, "model_not_found", f"The model `{model}` does not exist."),
        }.get(step.error, (step.error, "server_error", "The server had an error."))
        error = {"message": step.message or message, "type": code, "code": code}
        return status, {"error": error | step.fields}


class Responses(Chat):
    path = r"/responses$"

    def read(self, path, request):
        messages, tools = [], list(request.get("tools") or [])
        for item in request["input"]:
            kind = item.get("type", "message")
            if kind == "additional_tools":
                tools += item["tools"]
            elif kind.endswith("_call_output"):
                messages.append(("result", text_of(item["output"])))
            elif item.get("role") in ("user", "assistant"):
                messages.append((item["role"], text_of(item["content"])))
        tools = [inner for tool in tools for inner in tool.get("tools", [tool])]
        # Codex wraps its shell in a JavaScript tool, but takes a direct call as well.
        wrapped = [tool for tool in tools if "exec_command" in tool.get("description", "")]
        names = [tool.get("name") for tool in tools] + (["exec_command"] if wrapped else [])
        return Conversation(request["model"], names, messages)

    def reply(self, step, model, request):
        if isinstance(step, Say):
            content = [{"type": "output_text", "text": step.text, "annotations": []}]
            item = {"type": "message", "id": fresh("msg"), "role": "assistant", "content": content}
        else:
            item = {"type": "function_call", "id": fresh("fc"), "call_id": fresh("call")}
            namespace, _, name = step.tool.rpartition(".")
            item |= {"name": name, "arguments": json.dumps(step.arguments)}
            item |= {"namespace": namespace} if namespace else {}
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = TOTAL_TOKENS
        usage["input_tokens_details"] = {"cached_tokens": getattr(step, "cached", 0)}
        head = {"id": fresh("resp"), "object": "response", "created_at": 1, "model": model}
        response = {**head, "status": "completed", "output": [item], "usage": usage}
        if not request.get("stream"):
            return response
        return [
            {"type": "response.created", "response": head},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response},
        ]

    def fail(self, step, model):
        status, body = super().fail(step, model)
        if step.error == "overflow":
            return 200, [{"type": "response.failed", "response": {"id": fresh("resp"), **body}}]
        return status, body


class Gemini:
    path = r":(streamG|g)enerateContent$"

    def read(self, path, request):
        messages = []
        for content in request["contents"]:
            parts = content["parts"]
            if content["role"] == "model":
                calls = any("functionCall" in part for part in parts)
                messages.append(("call" if calls else "assistant", text_of(parts)))
            else:
                results = [part["functionResponse"] for part in parts if "functionResponse" in part]
                messages += [("result", json.dumps(result["response"])) for result in results]
                messages.append(("user", text_of(parts)))
        groups = [group.get("functionDeclarations", []) for group in request.get("tools", [])]
        tools = [tool["name"] for group in groups for tool in group]
        request["stream"] = ":stream" in path
        return Conversation(re.search(r"models/([^:]+)", path)[1], tools, messages)

    def reply(self, step, model, request):
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            part = {"functionCall": {"name": step.tool, "args": step.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        usage["totalTokenCount"] = TOTAL_TOKENS
        response = {"candidates": [candidate], "usageMetadata": usage}
        return [response] if request["stream"] else response

    def fail(self, step, model):
        status, kind, message = {
            401: (401, "UNAUTHENTICATED", "API key not valid."),
            429: (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."),
            "overflow": (
                400,
                "INVALID_ARGUMENT",
                "The input token count (2000000) exceeds the maximum number of tokens allowed.",
            ),
            "unknown-model": (404, "NOT_FOUND", f"models/{model} is not found."),
        }.get(step.error, (step.error, "INTERNAL", "An internal error has occurred."))
        error = {"code": status, "message": step.message or message, "status": kind}
        return status, {"error": error}


def for_path(path):
    wires = (Anthropic, Chat, Responses, Gemini)
    return next((wire() for wire in wires if re.search(wire.path, path.partition("?")[0])), None)
