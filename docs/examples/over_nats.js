// Declare a model, publish rows, wait for its fit and ask it a question, with the official NATS client.
//
//   ogive serve &
//   npm ci
//   node over_nats.js [nats://127.0.0.1:4222]
import { randomUUID } from "node:crypto";
import { jetstream } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";

const nc = await connect({ servers: process.argv[2] ?? "nats://127.0.0.1:4222", token: process.env.NATS_TOKEN });

/** A failure comes as an ordinary reply, so each one is checked. */
async function request(subject, body) {
  const reply = (await nc.request(subject, JSON.stringify(body), { timeout: 10_000 })).json();
  if (reply.error) throw new Error(`${reply.error.code}: ${reply.error.message}`);
  return reply;
}

/** Simulates requests that take longer, and vary more, as their replies grow. */
function requestLog(n) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  return Array.from({ length: n }, () => {
    const kilobytes = 1 + 99 * random();
    const normal = Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    return { kilobytes, ms: (20 + kilobytes) * Math.exp(0.25 * normal) };
  });
}

await request("ogive.admin.create", { model: "latency", spec: { target: "ms" } });

// Subscribe first, so that the new version cannot slip by.
const updates = nc.subscribe("ogive.event.latency.updated", { max: 1, timeout: 60_000 });
// JetStream acknowledges the rows once they are stored. A repeat under the same id is stored once.
await jetstream(nc).publish("ogive.observe.latency", JSON.stringify(requestLog(500)), { msgID: randomUUID() });

for await (const update of updates) {
  const query = { row: { kilobytes: 80, ms: 250 }, quantiles: [0.05, 0.5, 0.95], min_version: update.json().version };
  const { answer } = await request("ogive.query.latency", query);
  const [low, median, high] = answer.quantiles.map(Math.round);
  console.log(`80 kB takes ${median} ms, and 9 times in 10 between ${low} and ${high}`);
  console.log(`the chance of more than 250 ms is ${answer.sf.toFixed(4)}`);
}
await nc.drain();
