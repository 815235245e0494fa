// Drives Lockgate with the official TypeScript clients, on both transports and in both eras.
// Arguments: the binary, the URL of a running `mcp serve`, and its token file.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HttpV1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const LEGACY = "2025-11-25";
const MODERN = "2026-07-28";

interface Connected {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

interface Answer {
  exitCode: number;
  stdout: { findings?: { id: number }[]; remediation?: { summary: string }; error?: { message: string } };
}

async function call(client: Connected, name: string, args: Record<string, unknown>): Promise<Answer> {
  const result = await client.callTool({ name, arguments: args });
  const answer = result.structuredContent as Answer;
  const [content] = result.content as { text: string }[];
  assert.deepEqual(JSON.parse(content?.text ?? ""), answer);
  assert.equal(result.isError, answer.exitCode >= 2);
  return answer;
}

async function exercise(label: string, client: Connected): Promise<void> {
  // Listing also makes the client validate every later result against its output schema.
  const names = (await client.listTools()).tools.map((tool) => tool.name);
  assert.ok(names.includes("gates_check") && !names.includes("findings_delete"));
  const id = (await call(client, "gates_check", { project: "." })).stdout.findings?.[0]?.id;
  assert.ok((await call(client, "findings_remediate", { id })).stdout.remediation?.summary);
  assert.match((await call(client, "findings_list", { limit: "5" })).stdout.error?.message ?? "", /integer/);
  assert.equal((await call(client, "findings_remediate", { id: 999_999 })).exitCode, 2);
  await assert.rejects(call(client, "findings_delete", { id }), /not available/);
  await client.close();
  console.log(`ok: TypeScript ${label}`);
}

const [command, address, tokenFile] = process.argv.slice(2);
assert.ok(command && address && tokenFile);
const identity = { name: "interop", version: "1" };
const stdio = { command, args: ["mcp"], env: process.env as Record<string, string> };
const url = new URL(address);
const http = {
  requestInit: { headers: { Authorization: `Bearer ${readFileSync(tokenFile, "utf8").trim()}` } },
};

for (const transport of ["stdio", "http"]) {
  const v1 = new ClientV1(identity);
  await v1.connect(transport === "stdio" ? new StdioV1(stdio) : new HttpV1(url, http));
  await exercise(`sdk, ${transport}`, v1);

  const eras = [
    { mode: "legacy", version: LEGACY },
    { mode: "auto", version: MODERN },
    { mode: { pin: MODERN }, version: MODERN },
  ] as const;
  for (const { mode, version } of eras) {
    const client = new Client(identity, { versionNegotiation: { mode } });
    await client.connect(
      transport === "stdio" ? new StdioClientTransport(stdio) : new StreamableHTTPClientTransport(url, http),
    );
    assert.equal(client.getNegotiatedProtocolVersion(), version);
    await exercise(`client, ${transport}, ${JSON.stringify(mode)}`, client);
  }
}
