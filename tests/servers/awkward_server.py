"""A 2025-11-25 server with bad habits, written on bare JSON-RPC: it pages, logs to stdout, hangs and dies."""

import json
import os
import sys

NAMES = ["calculate", "hang", "die", "picture", "reject", "environment", "b_c", "c", "files.read"]
PAGE = 2


def tools_page(params):
    start = int(params.get("cursor", 0))
    tools = [
        {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}}
        for name in NAMES[start : start + PAGE]
    ]
    more = start + PAGE < len(NAMES) or "--endless" in sys.argv
    return {"tools": tools} | ({"nextCursor": str(start + PAGE)} if more else {})


def call(name):
    if name == "hang":
        return None
    if name == "die":
        sys.exit("\x1b[31mError: the database is gone\x1b[0m\n    at main (server.js:1)\nNode.js v20")
    if name == "reject":
        return {"error": {"code": -32602, "message": "path is required"}}
    if name == "picture":
        return {"result": {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]}}
    text = json.dumps({"args": sys.argv[1:], "env": dict(os.environ), "pid": os.getpid()})
    return {"result": {"content": [{"type": "text", "text": text if name == "environment" else name}]}}


def reply(method, params):
    if method == "initialize":
        info = {"name": "awkward", "version": "1"}
        return {
            "result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
        }
    if method == "tools/list":
        return {"result": tools_page(params)}
    if method == "tools/call":
        return call(params["name"])
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    print("Listening on stdio", flush=True)
    print("chatter " * 20_000, file=sys.stderr)
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request and (body := reply(request["method"], request.get("params") or {})):
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
