// Calls tools with the TypeScript SDK's client, and prints what came back.
// Its argument is JSON: {url, token} or {command, args, cwd}, and calls: [[name, arguments], ...].
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const { url, token, command, args, cwd, calls } = JSON.parse(process.argv.at(-1));
const client = new Client({ name: "test", version: "1" });
const errors = [];
client.onerror = (error) => errors.push(String(error));
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), {
        requestInit: { headers: { Authorization: `Bearer ${token}` } },
      })
    : new StdioClientTransport({ command, args, env: process.env, cwd }),
);

const { tools } = await client.listTools();
const results = [];
const progress = [];
for (const [name, given] of calls) {
  const run_id = results.at(-1)?.structuredContent?.run_id;
  const options = { timeout: 120_000, onprogress: (told) => progress.push(told.message) };
  const call = { name, arguments: "run_id" in given ? { ...given, run_id } : given };
  results.push(await client.callTool(call, undefined, options));
}
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results, progress, errors }));
await client.close();
