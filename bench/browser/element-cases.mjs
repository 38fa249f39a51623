// How long from adding elements to a loaded host page until all are ready.
import { shimBase, shimSite } from "../../integration/browser/support/components.mjs";
import { startGate } from "../../integration/browser/support/frames.mjs";
import { makeFolder } from "../../integration/browser/support/processes.mjs";

const USUAL = { kilobytes: 64, records: 1000, variables: 1000 };
const LEAST = { kilobytes: 2, records: 1, variables: 0, count: 1 };
const UNITS = { kilobytes: "KB page", records: "records in props", variables: "CSS variables" };
const PAGE_SIZES = [LEAST.kilobytes, USUAL.kilobytes, 10 * USUAL.kilobytes];

const COMPONENT_SCRIPT = 'rc.addEventListener("props-changed", () => rc.props.got(rc.props.records.length))';
const PLAIN_SCRIPT = 'onload = () => top.postMessage("loaded", "*")';
const WIDGET_SCRIPT = 'import { connect } from "../../../_widgets/sdk.js"; connect()';

function pageOf(kilobytes, script) {
  let rows = "";
  for (let row = 0; rows.length < kilobytes * 1024; row++) {
    rows += `<tr><td>${row}<td><a href="#order-${row}">Order ${row}</a><td>Sent from the warehouse, and due within the week`;
  }
  return `<!doctype html><script type="module">${script}</script><table>${rows}</table>`;
}

/** Runs in the host page. */
async function timeComponents({ settings, pieces, count, records: length, variables }) {
  document.body.style.cssText = Array.from({ length: variables }, (_, index) => `--v${index}: ${index}px`).join(";");
  const records = Array.from({ length }, (_, id) => ({ id, name: `Order ${id}`, tags: ["open", "paid"] }));
  async function stream(controller) {
    // The element would join the pieces that come before its frame is there.
    controller.enqueue('<!doctype html><script>top.postMessage("open", "*")</script>');
    await new Promise((resolve) => addEventListener("message", ({ data }) => data === "open" && resolve()));
    for (const piece of pieces) await scheduler.postTask(() => controller.enqueue(piece));
    controller.close();
  }
  const show = async () => {
    const element = Object.assign(document.createElement("remote-component"), { ...settings, timeout: 60_000 });
    if (pieces) element.html = new ReadableStream({ start: stream });
    const received = new Promise((got) => Object.assign(element, { props: { records, got } }));
    await new Promise((resolve, reject) => {
      element.addEventListener("ready", resolve);
      element.addEventListener("error", ({ detail }) => reject(detail));
      document.body.append(element);
    });
    if ((await received) !== length) throw new Error("The props did not arrive whole.");
  };
  const start = performance.now();
  await Promise.all(Array.from({ length: count }, show));
  return performance.now() - start;
}

/** Runs in the host page. */
async function timeWidgets({ session, count }) {
  const show = () =>
    new Promise((resolve, reject) => {
      const element = Object.assign(document.createElement("widget-frame"), { session });
      element.addEventListener("ready", resolve);
      element.addEventListener("stopped", () => reject(element.error));
      document.body.append(element);
    });
  const start = performance.now();
  await Promise.all(Array.from({ length: count }, show));
  return performance.now() - start;
}

/** Runs in the host page. This is what the browser itself takes. */
async function timeFrames({ src, count, isEnclosed }) {
  const addFrame = (page, properties) => page.body.appendChild(Object.assign(page.createElement("iframe"), properties));
  const start = performance.now();
  for (let added = 0; added < count; added++)
    addFrame(isEnclosed ? addFrame(document).contentDocument : document, { src });
  await new Promise((resolve) => {
    window.onmessage = ({ data }) => data === "loaded" && --count === 0 && resolve();
  });
  return performance.now() - start;
}

/** Runs in the host page. */
async function timeMcpApp({ src, html }) {
  const frame = Object.assign(document.createElement("iframe"), { src });
  const resource = { jsonrpc: "2.0", method: "ui/notifications/sandbox-resource-ready", params: { html } };
  const start = performance.now();
  await new Promise((resolve) => {
    window.onmessage = ({ data, source }) => {
      if (data.method === "ui/notifications/sandbox-proxy-ready") source.postMessage(resource, "*");
      if (data === "loaded") resolve();
    };
    document.body.append(frame);
  });
  return performance.now() - start;
}

/**
 * Starts the servers. Each element has the `module` that defines it, and a function to `run` in a host page.
 * `moreElements` are shown only one at a time.
 */
export async function startElements() {
  const bySize = (name, content) => Object.fromEntries(PAGE_SIZES.map((size) => [name(size), content(size)]));
  const pages = bySize(
    (size) => `${size}.html`,
    (size) => pageOf(size, COMPONENT_SCRIPT),
  );
  const packages = bySize(
    (size) => `bench.kb${size}`,
    (size) => ({ "index.html": pageOf(size, WIDGET_SCRIPT) }),
  );
  const sites = {
    host: 'header Content-Type text/html\nrespond "<!doctype html><body>"',
    components: `remote_components {\nroot ${makeFolder(pages)}\n}`,
    plain: `root * ${makeFolder(
      bySize(
        (size) => `${size}.html`,
        (size) => pageOf(size, PLAIN_SCRIPT),
      ),
    )}\nfile_server`,
    shim: shimSite(),
    mcp: "scf_origin {\ndomain sandbox.localhost\nmcp_apps {\nframe_ancestors http://localhost:*\n}\n}",
  };
  const gate = await startGate(packages, { sites });
  const ownGate = await startGate(packages, { ownOrigins: true });
  const { host, components, plain, shim, mcp } = gate.origins;

  const element = (name, module, run, more, grows = []) => ({
    name,
    module,
    run,
    grows: ["kilobytes", ...grows],
    argumentFor: async (size) => ({ ...LEAST, ...size, ...(await more(size.kilobytes ?? LEAST.kilobytes)) }),
  });
  const frame = (name, isEnclosed) =>
    element(name, undefined, timeFrames, (size) => ({ src: `${plain}/${size}.html`, isEnclosed }));
  const rcScript = `${components}/rc-host.js`;
  const component = (mode, settingsFor, grows) => {
    const more = (size) => ({ settings: settingsFor(`${size}.html`) });
    return element(`\`<remote-component>\` by ${mode}`, rcScript, timeComponents, more, grows);
  };
  const byUrl = (file) => ({ src: `${components}/${file}` });
  const inPieces = (size) => ({ pieces: pages[`${size}.html`].match(/.{1,16}/g) });
  const ownScript = new URL("host.js", (await ownGate.session(`bench.kb${LEAST.kilobytes}`)).call_url).href;
  const widget = (mode, from, script) => {
    const more = async (size) => ({ session: await from.session(`bench.kb${size}`) });
    return element(`\`<widget-frame>\`, ${mode}`, script, timeWidgets, more);
  };

  const elements = [
    frame("A plain `<iframe>`, until `load`", false),
    { ...frame("The same in a blank frame, as an enclosure needs", true), grows: [] },
    component("URL", byUrl, ["records", "variables"]),
    component("`html`", (file) => ({ html: pages[file] })),
    component("shim", (file) => ({ ...byUrl(file), isolation: "scf", scf: { base: shimBase(shim) } })),
    widget("opaque", gate, `${gate.url}/_widgets/host.js`),
    widget("on its own origin", ownGate, ownScript),
  ];
  const moreElements = [
    element("`<remote-component>` by a stream of 16-character pieces", rcScript, timeComponents, inPieces),
    element("The MCP Apps proxy, until its view's `load`", undefined, timeMcpApp, (size) => ({
      src: `${mcp.replace("127.0.0.1", `${"0".repeat(32)}.sandbox.localhost`)}/mcp-apps`,
      html: pageOf(size, PLAIN_SCRIPT),
    })),
  ];
  function stop() {
    gate.stop();
    ownGate.stop();
  }
  // The host is on another site than what it shows.
  return { elements, moreElements, host: host.replace("127.0.0.1", "localhost"), stop };
}

export async function* elementCases(page) {
  const { elements, moreElements, host, stop } = await startElements();
  for (const { name, module, run, argumentFor, grows } of [...elements, ...moreElements]) {
    for (const input of grows) {
      async function time(size) {
        const argument = await argumentFor({ [input]: size });
        await page.goto(host);
        if (module) await page.evaluate((url) => import(url).then(() => {}), module);
        return page.evaluate(run, argument);
      }
      yield { name, usual: USUAL[input], unit: UNITS[input], time };
    }
  }
  stop();
}
