#!/usr/bin/env node
// A worker for flow_job that needs only Node.js 18 or later. Copy it, and put your work in handle.
//
//   BOSE_API_TOKEN=$(bose token add pricer --role worker) node worker.mjs prices
//
// BOSE_URL names the server, if that is not http://127.0.0.1:8741. Another program can also import run.
// A job is done at least once, so use job.key to recognise a repeat.

import { realpathSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

// Prices the order of quote.spl. What it returns is what flow_job gives, and an exception fails the try.
// Long work should be asynchronous, so that heartbeats go out. It may set job.progress, and should heed job.signal.
async function handle(job) {
  if (job.input.items.length === 0) throw new Final("the order has no items");
  return { total: job.input.items.reduce((sum, item) => sum + item.price * item.count, 0) };
}

// A failure that another try would meet too, so that the job gets none.
export class Final extends Error {}

// A reply that asking again would not change.
class Refused extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// The default [limits] trigger. The server may hang up on a much larger body before its refusal can be read.
const longestResult = 1 << 20;

async function post(server, path, body, seconds = 45, stop = undefined) {
  const limit = new AbortController(), abort = () => limit.abort();
  const timer = setTimeout(abort, seconds * 1000);
  stop?.addEventListener("abort", abort);
  try {
    const reply = await fetch(server.url + path, {
      method: "POST", body: JSON.stringify(body), signal: limit.signal, redirect: "manual",
      headers: { Authorization: "Bearer " + server.token, "Content-Type": "application/json" },
    });
    const text = await reply.text();
    if (reply.ok) return JSON.parse(text);
    throw reply.status >= 500 || [408, 429].includes(reply.status) ? new Error(text) : new Refused(reply.status, text.trim());
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener("abort", abort);
  }
}

// Repeats a call until the server answers, or gives undefined after a stop. Every call of a worker's is safe to repeat.
async function insist(server, path, body, stop = undefined) {
  for (let pause = 100; !stop?.aborted; pause = Math.min(2 * pause, 5000)) {
    try {
      return await post(server, path, body, 45, stop);
    } catch (e) {
      if (e instanceof Refused) throw e;
      if (stop?.aborted) return;
      console.error("waiting for the server:", e.cause?.message ?? e.message);
      await sleep(pause);
    }
  }
}

async function beat(server, job, lease, unwanted) {
  try {
    if ((await post(server, `/jobs/${job.id}/heartbeat`, { progress: job.progress }, lease / 2)).cancelled) unwanted.abort();
  } catch (e) {
    if (e.status === 409) unwanted.abort();
    else console.error("a heartbeat failed:", e.message);
  }
}

async function complete(server, job, result = null) {
  // JSON would turn these into null, and the flow would go on with a wrong value.
  const finite = (_, value) => {
    if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`it holds ${value}`);
    return value;
  };
  try {
    if (Buffer.byteLength(JSON.stringify(result, finite)) > longestResult) throw new RangeError(`it has more than ${longestResult} bytes`);
    await insist(server, `/jobs/${job.id}/complete`, { result });
  } catch (e) {
    if (!(e instanceof Refused) || [400, 413].includes(e.status)) throw new Final(`the job was done, but its result cannot be sent: ${e.message}`);
    console.error(`the result for ${job.process} was not recorded:`, e.message);
  }
}

async function work(server, job, handle, lease) {
  const unwanted = new AbortController(); // it was cancelled, or has lost its lease
  job.signal = unwanted.signal;
  const heart = setInterval(() => beat(server, job, lease, unwanted), Math.min(lease / 3, 5) * 1000);
  try {
    await complete(server, job, await handle(job));
  } catch (e) {
    console.error(`a job of ${job.process} failed:`, e);
    await insist(server, `/jobs/${job.id}/fail`, { error: String(e?.message ?? e).slice(0, 4000), retry: !(e instanceof Final) })
      .catch((refusal) => console.error("the failure was not recorded:", refusal.message));
  } finally {
    clearInterval(heart);
  }
}

// Does the jobs of a queue until the signal stop, and then lets those that run finish.
export async function run(queue, handle, { concurrency = 1, lease = 30, stop, url = process.env.BOSE_URL, token = process.env.BOSE_API_TOKEN } = {}) {
  if (!token) throw new Error('a worker needs a token: make one with "bose token add NAME --role worker", and put it in BOSE_API_TOKEN');
  const server = { url: new URL(url || "http://127.0.0.1:8741").href.replace(/\/*$/, "/api/v1"), token: token.trim() };
  let running = 0, oneEnded = () => {};
  const nextEnd = () => new Promise((resolve) => (oneEnded = resolve));
  try {
    while (!stop?.aborted) {
      const reply = await insist(server, `/queues/${encodeURIComponent(queue)}/take`, { max: Math.min(concurrency - running, 500), wait: 25, lease }, stop);
      for (const job of reply?.jobs ?? []) {
        running++;
        work(server, job, handle, lease).finally(() => (running--, oneEnded()));
      }
      if (running >= concurrency) await nextEnd();
    }
  } finally {
    while (running > 0) await nextEnd();
  }
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const stop = new AbortController();
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stop.abort());
  try {
    if (process.argv.length !== 3) throw new Error("name one queue");
    await run(process.argv[2], handle, { concurrency: 4, stop: stop.signal });
  } catch (e) {
    console.error("worker.mjs:", e.message);
    process.exitCode = 1;
  }
}
