"""Runs a script twice through FastMCP's client, denying and then allowing: MODE CODE SERVER_COMMAND..."""

import asyncio
import json
import os
import sys

from fastmcp import Client
from fastmcp.client.transports import StdioTransport


async def main(mode, code, command, *arguments):
    answers = ["deny", "allow"]

    async def answer(message, response_type, params, context):
        return response_type(value=answers.pop(0))

    transport = StdioTransport(command, list(arguments), env=dict(os.environ), keep_alive=False)
    async with Client(transport, mode=mode, elicitation_handler=answer) as client:
        results = [await client.call_tool("execute_code", {"code": code}, raise_on_error=False) for _ in range(2)]
        print(json.dumps([client.protocol_version, *(result.content[0].text for result in results)]))


asyncio.run(main(*sys.argv[1:]))
