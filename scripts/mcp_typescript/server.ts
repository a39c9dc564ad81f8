// An MCP server on the TypeScript SDK. Usage: node server.ts stdio|http

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

let writeCount = 0;

function createResult(text: string, structuredContent?: Record<string, unknown>) {
  return { content: [{ type: "text" as const, text }], structuredContent };
}

function createMcpServer(): McpServer {
  const server = new McpServer({ name: "typescript", version: "1.0.0" });
  const nameSchema = z.object({ name: z.string().regex(/^\p{L}+$/u) });
  server.registerTool("echo_name", { inputSchema: nameSchema, outputSchema: nameSchema }, (input) =>
    createResult(JSON.stringify(input), input),
  );
  server.registerTool("read_file", {}, () => createResult("Closed.", { file: "hours.txt" }));
  server.registerTool("write_invalid_output", { outputSchema: nameSchema }, () => {
    writeCount += 1;
    return createResult("Written.", { name: 1 });
  });
  server.registerTool("write_and_throw", {}, () => {
    writeCount += 1;
    throw new Error("Disk full.");
  });
  server.registerTool("get_write_count", {}, () => createResult(String(writeCount)));
  return server;
}

if (process.argv[2] === "stdio") {
  serveStdio(createMcpServer);
} else {
  const http = createServer(toNodeHandler(createMcpHandler(createMcpServer)));
  http.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`);
  });
}
