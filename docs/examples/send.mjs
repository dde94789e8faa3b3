// Records a tool call with Node 18 or later. Needs TRACEWAX_URL and TRACEWAX_TOKEN.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * Resolves once the event is durable and signed. It has an id, so a retry counts once.
 * @param {Record<string, unknown>} event
 * @returns {Promise<string>} the collector's answer
 */
async function record(event) {
  const body = JSON.stringify({ id: randomUUID(), ...event });
  const headers = { Authorization: `Bearer ${process.env.TRACEWAX_TOKEN}` };
  for (let attempt = 0; attempt < 5; attempt++) {
    const answer = await fetch(`${process.env.TRACEWAX_URL}/v1/events`, { method: "POST", headers, body })
      .catch(() => null);
    if (answer?.ok) return answer.text();
    if (answer && ![429, 503].includes(answer.status)) throw new Error(await answer.text());
    await sleep(1000);
  }
  throw new Error("not recorded: the collector is down or busy");
}

process.stdout.write(
  await record({ session: "example", kind: "tool_call", call: "c1", tool: "shell", input: { cmd: "ls" } }),
);
