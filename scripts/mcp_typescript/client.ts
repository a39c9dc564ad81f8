// Check the toolkit's server with the TypeScript SDK's client.
// Usage: node client.ts auto|legacy SETTINGS, where SETTINGS is one `mcpServers` entry as JSON.

import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const mode = process.argv[2] as "auto" | "legacy";
const settings = JSON.parse(process.argv[3]);
const prompts: string[] = [];
let approve = false;

async function connectClient(headers: Record<string, string>): Promise<Client> {
  const client = new Client(
    { name: "typescript", version: "1.0.0" },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } },
  );
  client.setRequestHandler("elicitation/create", (request) => {
    prompts.push(request.params.message);
    return { action: "accept", content: { approve } };
  });
  await client.connect(
    settings.url
      ? new StreamableHTTPClientTransport(new URL(settings.url), { requestInit: { headers } })
      : new StdioClientTransport({ ...settings, stderr: "ignore" }),
  );
  return client;
}

async function getStatus(name: string, input: Record<string, unknown>): Promise<string> {
  const result = await client.callTool({ name, arguments: input });
  const { status } = result.structuredContent as { status: string };
  assert.equal(Boolean(result.isError), status !== "ok");
  return status;
}

if (settings.url) {
  await assert.rejects(connectClient({}), (error: any) => (error.status ?? error.code) === 401);
}
const client = await connectClient(settings.headers);
assert.equal(client.getNegotiatedProtocolVersion(), mode === "auto" ? "2026-07-28" : "2025-11-25");

// After this listing, the client validates each result against its tool's outputSchema.
const { tools } = await client.listTools();
assert.ok(tools.find((tool) => tool.name === "order_status")?.outputSchema);
assert.equal(await getStatus("get_menu", {}), "ok");
assert.equal(await getStatus("order_status", { order_id: "A1" }), "ok");
assert.equal(await getStatus("order_status", { order_id: "A2" }), "not_found");
assert.equal(await getStatus("order_status", { order_id: 1 }), "invalid_arguments");
await assert.rejects(getStatus("get_weather", {}), { code: -32602 });

const refund = { order_id: "A1", cents: 500 };
assert.equal(await getStatus("refund_order", refund), "declined");
approve = true;
assert.equal(await getStatus("refund_order", refund), "ok");
assert.equal(prompts.length, 2);
assert.match(prompts[1], /"cents": 500/);
await client.close();
