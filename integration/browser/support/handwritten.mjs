// A host and a remote that write their messages by hand, with none of our code.
import { eventually } from "./components.mjs";

/** Runs in the host. Resolves to the runtime's first request. */
export function handwrittenHost(src) {
  const frame = Object.assign(document.createElement("iframe"), { src, width: 300 });
  window.requests = [];
  window.received = [];
  window.resultWith = (props) => {
    const [{ id, params }] = requests;
    const theme = { inherited: {}, vars: {}, fonts: [], lang: "", rootFontSize: "" };
    const init = { src, props, theme, layout: { width: 300, height: null, offsetX: 0, offsetY: 0 } };
    return { jsonrpc: "2.0", id, result: { nonce: params.nonce, protocol: 3, init } };
  };
  window.answer = (message) => {
    const { port1, port2 } = new MessageChannel();
    window.port = Object.assign(port1, { onmessage: ({ data }) => received.push(data) });
    frame.contentWindow.postMessage(message, "*", [port2]);
  };
  window.notify = (name, params) => port.postMessage({ jsonrpc: "2.0", method: `rc/notifications/${name}`, params });
  window.changeProps = (params) => notify("props-changed", params);
  return new Promise((resolve) => {
    addEventListener("message", ({ data }) => resolve(requests[requests.push(data) - 1]));
    document.body.append(frame);
  });
}

/** Runs in the remote. */
function handwrittenRemote() {
  window.answers = [];
  window.received = [];
  window.nonce = new URLSearchParams(location.hash.slice(1)).get("rc-nonce");
  window.hello = (session, overrides) => {
    const params = { nonce, session, protocol: { min: 3, max: 3 }, runtime: "0.3.0", ...overrides };
    parent.postMessage({ jsonrpc: "2.0", id: session, method: "rc/initialize", params }, "*");
  };
  addEventListener("message", ({ data, ports, source }) => {
    if (source !== parent) return;
    answers.push(data);
    window.port = ports[0];
    port?.addEventListener("message", (event) => received.push(event.data));
    port?.start();
  });
  let lastId = 100;
  window.request = (method, params, id = ++lastId) =>
    new Promise((resolve) => {
      port.addEventListener("message", ({ data }) => data.id === id && resolve(data));
      port.postMessage({ jsonrpc: "2.0", id, method, params });
    });
  window.call = (path, args = { v: [] }, id = undefined) =>
    request("rc/call", { ref: { scope: "props", path }, args }, id);
  window.notify = (name, params) => port.postMessage({ jsonrpc: "2.0", method: `rc/notifications/${name}`, params });
}

export const HANDWRITTEN_PAGE = `<script>(${handwrittenRemote})()</script>`;

/** What lets a host see that a page's network is open. */
export const PUBLIC = {
  "allow-csp-from": "*",
  "rc-policy": '{"network": "public"}',
  "access-control-allow-origin": "*",
  "access-control-expose-headers": "rc-policy",
};

export function handwrittenRemotes(rig) {
  async function handshake(frame, session = "honest-session") {
    await frame.evaluate((id) => hello(id), session);
    await eventually(frame, (id) => answers.at(-1)?.id === id, session);
    return frame;
  }

  async function connect(makeProps, attributes) {
    await rig.mount({ src: rig.plain(HANDWRITTEN_PAGE, { headers: PUBLIC }), ...attributes }, makeProps);
    const frame = await rig.frame();
    await frame.waitForLoadState();
    return handshake(frame);
  }

  async function show(makeProps, attributes) {
    const frame = await connect(makeProps, attributes);
    await frame.evaluate(() => notify("ready", { size: { width: 600, height: 100, minContent: 0, maxContent: 0 } }));
    await rig.status("ready");
    return frame;
  }

  return { connect, handshake, show };
}
