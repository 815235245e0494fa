"""Drives Lockgate with the official Python client, on both transports and in both eras.

Arguments: the binary, the URL of a running `mcp serve`, and its token file.
"""

import json
import logging
import os
import sys
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

VERSION_BY_MODE = {"legacy": "2025-11-25", "auto": "2026-07-28", "2026-07-28": "2026-07-28"}


class Complaints(logging.Handler):
    """The client only logs some of what it dislikes."""

    def emit(self, record: logging.LogRecord) -> None:
        raise SystemExit(f"the client complains: {record.getMessage()}")


async def call(client: Client, name: str, **arguments: object) -> dict[str, Any]:
    result = await client.call_tool(name, arguments)
    answer: dict[str, Any] = result.structured_content
    [content] = result.content
    assert isinstance(content, TextContent)
    assert json.loads(content.text) == answer
    assert result.is_error == (answer["exitCode"] >= 2)
    return answer


async def exercise(client: Client) -> None:
    names = [tool.name for tool in (await client.list_tools()).tools]
    assert "gates_check" in names
    assert "findings_delete" not in names
    finding = (await call(client, "gates_check", project="."))["stdout"]["findings"][0]["id"]
    assert (await call(client, "findings_remediate", id=finding))["stdout"]["remediation"]["summary"]
    assert "integer" in (await call(client, "findings_list", limit="5"))["stdout"]["error"]["message"]
    assert (await call(client, "findings_remediate", id=999_999))["exitCode"] == 2
    try:
        refusal = str(await call(client, "findings_delete", id=finding))
    except MCPError as error:
        refusal = str(error)
    assert "not available" in refusal


async def main(binary: str, url: str, token: str) -> None:
    stdio = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        for mode, version in VERSION_BY_MODE.items():
            clients = {
                "stdio": Client(stdio, mode=mode),
                "http": Client(streamable_http_client(url, http_client=http), mode=mode),
            }
            for transport, client in clients.items():
                async with client:
                    assert client.protocol_version == version
                    await exercise(client)
                print(f"ok: Python, {transport}, {mode}")


if __name__ == "__main__":
    logging.getLogger("mcp").addHandler(Complaints(logging.WARNING))
    anyio.run(main, sys.argv[1], sys.argv[2], Path(sys.argv[3]).read_text(encoding="utf-8").strip())
