// An agent on the real clients: agent.mjs CLIENT PROMPT SERVER...
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { jsonSchema, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";

const [clients, prompt, ...server] = process.argv.slice(2);
const mcp = new Client({ name: "agent", version: "1.0.0" });
// The transport passes on only a few variables, as it does for anyone.
await mcp.connect(
  new StdioClientTransport({ command: "tracewax", args: ["mcp", "--", ...server], stderr: "ignore" }),
);
const { tools } = await mcp.listTools();

async function call(name, input) {
  const result = await mcp.callTool({ name, arguments: input });
  return result.content.map((part) => part.text).join("\n");
}

async function openai() {
  const client = new OpenAI();
  const messages = [{ role: "user", content: `${prompt} (openai)` }];
  const offered = tools.map((t) => ({ type: "function", function: { name: t.name, parameters: t.inputSchema } }));
  for (;;) {
    const message = await client.chat.completions.stream({ model: "mock", messages, tools: offered }).finalMessage();
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    messages.push(
      ...(await Promise.all(
        message.tool_calls.map(async (c) => ({
          role: "tool",
          tool_call_id: c.id,
          content: await call(c.function.name, JSON.parse(c.function.arguments)),
        })),
      )),
    );
  }
}

async function anthropic() {
  const client = new Anthropic();
  const messages = [{ role: "user", content: `${prompt} (anthropic)` }];
  const offered = tools.map((t) => ({ name: t.name, input_schema: t.inputSchema }));
  for (;;) {
    const { content } = await client.messages.stream({ model: "mock", max_tokens: 99, messages, tools: offered }).finalMessage();
    const uses = content.filter((block) => block.type === "tool_use");
    if (!uses.length) return content[0].text;
    const results = uses.map(async (u) => ({ type: "tool_result", tool_use_id: u.id, content: await call(u.name, u.input) }));
    messages.push({ role: "assistant", content }, { role: "user", content: await Promise.all(results) });
  }
}

async function ai() {
  const offered = tools.map((t) => [t.name, tool({ inputSchema: jsonSchema(t.inputSchema), execute: (input) => call(t.name, input) })]);
  const model = createOpenAI()("mock");
  return await streamText({ model, prompt: `${prompt} (ai)`, tools: Object.fromEntries(offered), stopWhen: stepCountIs(5) }).text;
}

try {
  for (const name of clients.split(",")) console.log(`${name}: ${await { openai, anthropic, ai }[name]()}`);
} catch (error) {
  console.log(`swallowed: ${error.message}`);
}
await mcp.close();
