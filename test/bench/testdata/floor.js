// The least that any driver must do: start Chromium, and load the page that many times.
// usage: node floor.js URL LOADS WORKERS CHROMIUM [FLAG...]
const { spawn } = require("node:child_process");
const { EventEmitter, once } = require("node:events");

const [url, loads, workers, chromium, ...flags] = process.argv.slice(2);
const browser = spawn(chromium, flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
const messages = new EventEmitter();
let unread = "", lastID = 0, left = Number(loads);

browser.on("exit", () => process.exit(left > 0 ? 1 : 0));
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const parts = (unread + text).split("\0");
  unread = parts.pop();
  for (const message of parts.map((part) => JSON.parse(part))) messages.emit(message.id ?? message.sessionId + message.method, message);
});

async function send(method, params, sessionId) {
  browser.stdio[3].write(JSON.stringify({ id: ++lastID, method, params, sessionId }) + "\0");
  const [{ result, error }] = await once(messages, lastID);
  if (error || result.errorText) throw new Error(error?.message ?? result.errorText);
  return result;
}

async function work() {
  const { browserContextId } = await send("Target.createBrowserContext");
  const { targetId } = await send("Target.createTarget", { url: "about:blank", browserContextId, width: 1280, height: 720, newWindow: true });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  await send("Page.enable", {}, sessionId);
  while (left-- > 0) await Promise.all([once(messages, sessionId + "Page.loadEventFired"), send("Page.navigate", { url }, sessionId)]);
}

Promise.all(Array.from({ length: Number(workers) }, work)).then(() => send("Browser.close"));
