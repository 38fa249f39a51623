// A relay that counts round trips. It holds all that the server sends until both ends have fallen silent, and then delivers it.
import net from "node:net";
import { listen } from "../../integration/browser/support/servers.mjs";

/** A browser that takes longer than `silenceMs` to act on a delivery may be charged a trip too many. */
export async function startLockstep(silenceMs) {
  let serverPort;
  const held = [];
  let trips = 0;
  let bytes = 0;

  const silence = setTimeout(() => {
    if (held.length > 0) trips++;
    for (const [browser, chunk] of held.splice(0)) {
      bytes += chunk.length;
      browser.write(chunk);
    }
  }, silenceMs).unref();

  const relay = net.createServer({ noDelay: true }, (browser) => {
    const server = net.connect({ host: "127.0.0.1", port: serverPort, noDelay: true }).unref();
    browser.on("data", () => silence.refresh()).pipe(server);
    server.on("data", (chunk) => {
      held.push([browser, chunk]);
      silence.refresh();
    });
    browser.on("close", () => server.destroy());
    server.on("error", () => browser.destroy());
  });

  return {
    port: await listen(relay),
    leadTo(port) {
      serverPort = port;
    },
    isIdle: () => held.length === 0,
    /** Returns what has been delivered since the last call. */
    takeCount() {
      const count = { trips, bytes };
      trips = 0;
      bytes = 0;
      return count;
    },
  };
}
