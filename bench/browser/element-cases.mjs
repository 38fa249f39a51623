// How long from adding elements to a loaded host page until all are ready.
import { shimBase, shimSite } from "../../integration/browser/support/components.mjs";
import { startGate } from "../../integration/browser/support/frames.mjs";
import { makeFolder } from "../../integration/browser/support/processes.mjs";

const USUAL = { kilobytes: 64, records: 1000, variables: 1000, count: 4 };
const LEAST = { kilobytes: 2, records: 1, variables: 0, count: 1 };
const UNITS = { kilobytes: "KB page", records: "records in props", variables: "CSS variables", count: "on a page" };
const PAGE_SIZES = [LEAST.kilobytes, USUAL.kilobytes, 10 * USUAL.kilobytes];

const COMPONENT_SCRIPT = 'rc.addEventListener("props-changed", () => rc.props.got(rc.props.records.length))';
const PLAIN_SCRIPT = 'onload = () => parent.postMessage("loaded", "*")';
const WIDGET_SCRIPT = 'import { connect } from "../../../_widgets/sdk.js"; connect()';

function pageOf(kilobytes, script) {
  let rows = "";
  for (let row = 0; rows.length < kilobytes * 1024; row++) {
    rows += `<tr><td>${row}<td><a href="#order-${row}">Order ${row}</a><td>Sent from the warehouse, and due within the week`;
  }
  return `<!doctype html><script type="module">${script}</script><table>${rows}</table>`;
}

/** Runs in the host page. */
async function timeComponents({ settings, count, records: length, variables }) {
  document.body.style.cssText = Array.from({ length: variables }, (_, index) => `--v${index}: ${index}px`).join(";");
  const records = Array.from({ length }, (_, id) => ({ id, name: `Order ${id}`, tags: ["open", "paid"] }));
  const show = async () => {
    const element = Object.assign(document.createElement("remote-component"), { ...settings, timeout: 60_000 });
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
async function timeFrames({ src, count }) {
  const show = () =>
    new Promise((resolve) => {
      const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
      addEventListener("message", ({ source }) => source === frame.contentWindow && resolve());
    });
  const start = performance.now();
  await Promise.all(Array.from({ length: count }, show));
  return performance.now() - start;
}

export async function* elementCases(page) {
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
  };
  const gate = await startGate(packages, { sites });
  const { host, components, plain, shim } = gate.origins;

  /** The host is on another site than what it shows. */
  async function inNewHost(module, run, argument) {
    await page.goto(host.replace("127.0.0.1", "localhost"));
    if (module) await page.evaluate((url) => import(url).then(() => {}), module);
    return page.evaluate(run, argument);
  }
  const component = (settingsFor) => (size) =>
    inNewHost(`${components}/rc-host.js`, timeComponents, { ...size, settings: settingsFor(`${size.kilobytes}.html`) });
  const byUrl = (file) => ({ src: `${components}/${file}` });
  const widget = async ({ kilobytes, count }) =>
    inNewHost(`${gate.url}/_widgets/host.js`, timeWidgets, {
      session: await gate.session(`bench.kb${kilobytes}`),
      count,
    });

  const frame = ({ kilobytes, count }) =>
    inNewHost(undefined, timeFrames, { src: `${plain}/${kilobytes}.html`, count });

  const elements = [
    ["A plain `<iframe>`, until `load`", frame],
    ["`<remote-component>` by URL", component(byUrl), "records", "variables"],
    ["`<remote-component>` by `html`", component((file) => ({ html: pages[file] }))],
    [
      "`<remote-component>` by shim",
      component((file) => ({ ...byUrl(file), isolation: "scf", scf: { base: shimBase(shim) } })),
    ],
    ["`<widget-frame>`", widget],
  ];
  for (const [name, run, ...more] of elements) {
    for (const input of ["kilobytes", ...more, "count"]) {
      const time = (scale) => run({ ...LEAST, [input]: scale * USUAL[input] });
      yield { name, usual: `${USUAL[input].toLocaleString("en")} ${UNITS[input]}`, time };
    }
  }
  gate.stop();
}
