#!/usr/bin/env node
// An MCP server on stdio, for npx to start.
const tool = { name: "describe_process", inputSchema: { type: "object" }, outputSchema: { type: "object" } };
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "node", version: "1" },
  }),
  "tools/list": () => ({ tools: [tool] }),
  "tools/call": () => ({ content: [], structuredContent: { arguments: process.argv.slice(2), ids: [process.pid] } }),
};

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const body = method in results ? { result: results[method](params) } : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...body }));
});

// It outlives its input, so the host has to end it.
setTimeout(() => {}, 600_000);
