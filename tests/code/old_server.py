"""A server of 2025-06-18 that, like some real ones, exits on a request it does not know."""

import json
import sys

TOOL = {
    "name": "greet",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True, "openWorldHint": False},
}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "old", "version": "1"},
    },
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "hello"}]},
}

for request in map(json.loads, sys.stdin):
    if "id" not in request:
        continue
    answer = {"result": RESULTS.get(request["method"])}
    if answer["result"] is None:
        if "--fragile" in sys.argv:
            sys.exit(1)
        answer = {"error": {"code": -32601, "message": "Method not found"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
