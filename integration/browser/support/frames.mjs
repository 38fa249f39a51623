// A real gate and console, and a host page whose <widget-frame>s a test can reach into.
import { launchChromium, reportingPage } from "./browsers.mjs";
import { approvedWidgets, widgetsCommand } from "./packages.mjs";
import { startCaddy } from "./servers.mjs";

/** Runs in a widget: evaluates what the top page sends, with `subject` as the first argument. */
function obey(subject) {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = async ({ data: { code, args }, ports: [reply] }) => {
    try {
      reply.postMessage({ value: await new Function(`return (${code})`)()(subject, ...args) });
    } catch (error) {
      reply.postMessage({ error: String(error) });
    }
  };
  top.postMessage("puppet", "*", [port2]);
}

export const OBEY = `(${obey})`;

/** Runs in a widget: records its events, and defines how tests look at outcomes. */
function equip(client) {
  window.heard = [];
  for (const name of ["visibility", "focus", "theme", "meta", "action", "storage", "dispose"]) {
    client.on(name, (params) => heard.push([name, params]));
  }
  window.refusal = (promise) =>
    promise.then(
      () => null,
      ({ code, name, data }) => ({ code, name, ...(data && { data }) }),
    );
}

/** A widget that connects with the SDK, as existing ones do, and then obeys the test. */
export const PUPPET = `<!doctype html><link rel=stylesheet href=../../../agentmux/widget-sdk/am-widget.css>
<button>Press</button><script type=module>
  import * as sdk from "../../../agentmux/widget-sdk/v1.js";
  window.sdk = sdk;
  const client = await sdk.connect({ timeoutMs: 60000 });
  (${equip})(client);
  (${obey})(client);
</script>`;

/** A widget with no SDK, which hands the test the message that offered the port. */
export const RAW_PUPPET = `<!doctype html><script>
  addEventListener("message", (offer) => {
    const [port] = offer.ports;
    const waiting = new Map();
    port.onmessage = ({ data }) => waiting.get(data.id)?.(data);
    const ask = (message) => new Promise((resolve) => {
      waiting.set(message.id, resolve);
      port.postMessage({ jsonrpc: "2.0", ...message });
    });
    (${obey})({ offer, ask });
  });
</script>`;

export const puppet = (manifest = {}) => ({ "index.html": PUPPET, "widget.json": manifest });

/**
 * Serves the packages under a prefix, or with `ownOrigins` under a wildcard. `settings` are more lines for the gate,
 * and `sites` more sites.
 */
export async function startGate(packages, { settings = "", sites = {}, ownOrigins = false } = {}) {
  const approver = widgetsCommand("token", "reviewer");
  const apiKey = widgetsCommand("token", "ci", "--api-key");
  const hostKey = widgetsCommand("token", "host", "--host-key");
  const block = approvedWidgets(packages);
  const gateWith = (lines) => block.replace(/}$/, `${settings}\n${lines}\n}`);
  const underWildcard = ({ gate }) =>
    `scf_origin {\ndomain w.localhost\n}\n${gateWith(`own_origins\norigin http://*.w.localhost:${new URL(gate).port}`)}`;
  const caddy = await startCaddy({
    ...sites,
    gate: ownOrigins ? underWildcard : `handle_path /gate/* {\n${gateWith("")}\n}`,
    console: `widget_console {\n${approver.line}\n${apiKey.line}\n${hostKey.line}\n}`,
  });
  const url = `${caddy.origins.gate}/gate`;

  async function ask({ token }, path, body) {
    const response = await fetch(`${caddy.origins.console}/api/widgets${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(`${path}: ${answer.error}`);
    return answer;
  }

  return {
    ...caddy,
    url,
    root: /^root (.*)$/m.exec(block)[1],
    session: (id, user = "one") => ask(hostKey, `/${id}/sessions`, { user }),
    decide: (id, decision) => ask(approver, `/${id}/${decision}`, {}),
    async install(zip, consent = {}) {
      const { id, waiting } = await ask(apiKey, "", zip);
      await ask(approver, `/${id}/approve`, { hash: waiting.hash, fingerprint: "", ...consent });
    },
  };
}

/** Runs in the host page. */
async function prepareHost(gateUrl) {
  // Every call that the element makes to Caddy, with the status of its answer.
  window.calls = [];
  const realFetch = fetch;
  window.fetch = async (url, options) => {
    if (!String(url).endsWith("/_widgets/call")) return realFetch(url, options);
    const call = { ...JSON.parse(options.body), token: options.headers.Authorization?.slice("Bearer ".length) };
    calls.push(call);
    const send = () => realFetch(url, options);
    const response = await (window.intercept?.(call, send) ?? send());
    call.status = response.status;
    return response;
  };
  await import(`${gateUrl}/_widgets/host.js`);

  window.until = async (probe) => {
    for (
      const end = performance.now() + 25_000;
      performance.now() < end;
      await new Promise((go) => setTimeout(go, 20))
    ) {
      const found = await probe();
      if (found) return found;
    }
    throw new Error(`Gave up waiting for ${probe}`);
  };
  window.frameList = [];
  window.addWidget = (session, { attributes = {}, ...properties } = {}) => {
    const frame = Object.assign(document.createElement("widget-frame"), { session, log: [] }, properties);
    for (const [name, value] of Object.entries(attributes)) frame.setAttribute(name, value);
    const lifecycle = ["ready", "paused", "resumed", "outdated", "error", "stopped"];
    for (const name of [...lifecycle, "title", "actions", "menu", "toast", "commands", "statusitems", "meta"]) {
      frame.addEventListener(name, ({ detail }) => frame.log.push([name, detail]));
    }
    frame.id = `w${frameList.length}`;
    document.body.prepend(frame);
    return frameList.push(frame) - 1;
  };
  addEventListener("message", ({ data, source, ports }) => {
    const holds = (frame) => frame.shadowRoot.querySelector("iframe:not([hidden])")?.contentWindow === source?.parent;
    if (data === "puppet") frameList.find(holds).puppet = ports[0];
  });
  window.inPuppet = async (frame, code, args) => {
    const { port1, port2 } = new MessageChannel();
    await until(() => frame.puppet ?? (frame.error && Promise.reject(frame.error)));
    frame.puppet.postMessage({ code, args }, [port2]);
    const { data } = await new Promise((resolve) => Object.assign(port1, { onmessage: resolve }));
    if (data.error) throw new Error(`In the widget: ${data.error}`);
    return data.value;
  };
}

/**
 * Opens a host page in "chromium", "firefox" or "playwright". The last also gives `tab`, for real clicks.
 * `evaluate` never goes through Playwright, whose own would count as a user activation.
 */
export async function openHost(browser, gate) {
  const page = await reportingPage();
  const context = browser === "playwright" ? await launchChromium() : undefined;
  const tab = context?.pages()[0];
  await (tab ? tab.goto(page.origin) : page.open(browser));
  await page.evaluate(prepareHost, gate.url);

  function handle(index) {
    /** Runs `fn(element, ...args)` in the host page. */
    const element = (fn, ...args) => page.evaluate(`(...args) => (${fn})(frameList[${index}], ...args)`, ...args);
    /** Runs `fn(client, ...args)` in the widget. */
    const widget = (fn, ...args) => element((frame, code, given) => inPuppet(frame, code, given), String(fn), args);
    return {
      element,
      widget,
      selector: `#w${index}`,
      becomes: (status) => element((frame, wanted) => until(() => frame.status === wanted), status),
      stopped: () => element((frame) => until(() => frame.error?.reason)),
      emitted: (name) => element((frame, wanted) => frame.log.filter(([n]) => n === wanted).map(([, d]) => d), name),
      /** Resolves to the params of every such event, once the widget has heard `count`. */
      heard: (name, count = 1) =>
        widget(
          async (_client, wanted, least) => {
            const found = () => heard.filter(([each]) => each === wanted).map(([, params]) => params);
            while (found().length < least) await new Promise((resolve) => setTimeout(resolve, 20));
            return found();
          },
          name,
          count,
        ),
    };
  }

  return {
    ...page,
    tab,
    handle,
    /** `what` is a session, or the id of a widget. */
    async add(what, options = {}) {
      const session = typeof what === "string" ? await gate.session(what) : what;
      return handle(await page.evaluate((...args) => addWidget(...args), session, options));
    },
    clear: () =>
      page.evaluate(() => {
        document.body.replaceChildren();
        calls.length = 0;
        window.intercept = undefined;
      }),
    close: () => (context ?? page).close(),
  };
}
