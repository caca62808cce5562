"""An OpenAI-compatible server whose replies a test gives."""

import json

from models.loopback import Handler


class Completions(Handler):
    """Each request takes the next of `server.replies`: a function of the handler."""

    def do_POST(self):
        self.server.seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.last = self
        self.server.replies.pop(0)(self)

    def do_GET(self):
        self.respond(200, b'{"data": [{"id": "qwen3:8b"}]}')


def streams(*deltas, end="stop", usage=None):
    def reply(handler):
        handler.send_response(200)
        handler.send_header("Content-Type", "text/event-stream")
        handler.end_headers()
        events = [{"choices": [{"delta": {"content": d} if isinstance(d, str) else d}]} for d in deltas]
        if end:
            events += [{"choices": [{"delta": {}, "finish_reason": end}]}, {"choices": [], "usage": usage}]
        for data in [*map(json.dumps, events), *(["[DONE]"] if end else [])]:
            handler.wfile.write(f": ping\n\ndata: {data}\n\n".encode())

    return reply


def fails(status, message=""):
    return lambda handler: handler.respond(status, json.dumps({"error": {"message": message}}).encode())


def fragment(arguments, name=None, **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}
