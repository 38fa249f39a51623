// The proxy's protocol by hand. In an application, give the same address to @mcp-ui/client.
const SERVER_URL = "https://example.com/mcp";

// An MCP server would send these two. The view is a .txt file so that it cannot run on the host's origin.
const html = await (await fetch("view.txt")).text();
const csp = { connectDomains: ["https://api.example.com"] };

const answers = new Map([
  [
    "ui/initialize",
    ({ protocolVersion }) => ({
      protocolVersion,
      hostInfo: { name: "example", version: "1.0.0" },
      hostCapabilities: { serverTools: {} },
      hostContext: {},
    }),
  ],
  ["tools/call", () => ({ content: [{ type: "text", text: `You rolled ${1 + Math.floor(Math.random() * 6)}.` }] })],
]);

const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(SERVER_URL)));
const label = Array.from(digest.slice(0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
const proxyOrigin = `http://${label}.sandbox.${location.host}`;
const frame = document.querySelector("iframe");
const send = (message) => frame.contentWindow.postMessage({ jsonrpc: "2.0", ...message }, proxyOrigin);

addEventListener("message", ({ source, origin, data }) => {
  if (source !== frame.contentWindow || origin !== proxyOrigin) return;
  const { id, method, params } = data;
  document.querySelector("ol").append(Object.assign(document.createElement("li"), { textContent: method }));
  if (method === "ui/notifications/sandbox-proxy-ready") {
    send({ method: "ui/notifications/sandbox-resource-ready", params: { html, csp } });
  } else if (answers.has(method)) {
    send({ id, result: answers.get(method)(params) });
  } else if (id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
});
frame.src = `${proxyOrigin}/mcp-apps?csp=${encodeURIComponent(JSON.stringify(csp))}`;
