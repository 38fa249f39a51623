// The setting for component tests: a host page in Chromium, Caddy serving remotes, and a server with no runtime.
import fs from "node:fs";
import path from "node:path";
import { after, afterEach, before, beforeEach } from "node:test";
import { launchChromium } from "./browsers.mjs";
import { makeFolder, until } from "./processes.mjs";
import { sendHtml, serve, startCaddy } from "./servers.mjs";

export const shimSite = (policy = "") =>
  `scf_origin {\ndomain sandbox.localhost\nshim {\nframe_ancestors http://localhost:*\n${policy}\n}\n}`;
export const shimBase = (origin) => origin.replace("127.0.0.1", "sandbox.localhost");

/** Runs in the host page. */
function hostHelpers() {
  window.events = [];
  window.pageFrame = () => element.shadowRoot.querySelector("iframe").contentDocument.querySelector("iframe");
  window.mount = (attributes, props) => {
    window.element = document.createElement("remote-component");
    const { html, scf, ...rest } = { timeout: 60_000, ...attributes };
    for (const [name, value] of Object.entries(rest)) element.setAttribute(name, value);
    Object.assign(element, { html, scf, props });
    element.addEventListener("ready", () => events.push({ type: "ready" }));
    element.addEventListener("error", ({ detail: { code, message, data } }) =>
      events.push({ type: "error", code, message, data }),
    );
    document.body.append(element);
  };
}

/** Registers the hooks, and returns an object whose `page` is a fresh host page in each test. */
export function componentFixture() {
  const root = makeFolder();
  const plainPages = new Map();
  let context;
  let caddy;
  let count = 0;

  const fixture = {
    /** What the servers of `plain` were asked. */
    requests: [],

    /** Publishes a file through remote_components, and returns its URL. */
    publish(content, extension = "html") {
      const name = `${++count}.${extension}`;
      fs.writeFileSync(path.join(root, name), content);
      return `${fixture.widgets}/${name}`;
    },

    /** The same, under `network public`. */
    publishOpen: (content, extension) => fixture.publish(content, extension).replace(fixture.widgets, fixture.open),

    /** Serves a page as it is, without the runtime, and returns its URL. */
    plain(html, { origin = fixture.stranger, headers } = {}) {
      plainPages.set(`/${++count}`, (response) => sendHtml(response, html, headers));
      return `${origin}/${count}`;
    },

    /** Adds an element, which the page knows as `element`. `makeProps` runs in the page. */
    async mount(attributes, makeProps = () => ({})) {
      await fixture.page.evaluate(`mount(${JSON.stringify(attributes)}, (${makeProps})())`);
    },

    /** Mounts, waits for ready, and returns the remote's frame. */
    async show(attributes, makeProps) {
      await fixture.mount(attributes, makeProps);
      await fixture.status("ready");
      return fixture.frame();
    },

    frame: async () => pageIn(await fixture.page.evaluateHandle(() => element.shadowRoot.querySelector("iframe"))),

    /** Adds an ordinary iframe, to compare with, and returns its frame once that has loaded. */
    async addFrame(properties) {
      const add = (given) =>
        new Promise((resolve) => {
          const onload = ({ target }) => resolve(target);
          document.body.append(Object.assign(document.createElement("iframe"), given, { onload }));
        });
      return (await fixture.page.evaluateHandle(add, properties)).contentFrame();
    },

    /** Adds a Content Security Policy to the host page. */
    restrict: (content) =>
      fixture.page.evaluate(
        (properties) => {
          document.head.append(Object.assign(document.createElement("meta"), properties));
        },
        { httpEquiv: "Content-Security-Policy", content },
      ),

    status: (status) => eventually(fixture.page, (wanted) => element.dataset.rcStatus === wanted, status),
    errors: () => fixture.page.evaluate(() => events.filter(({ type }) => type === "error")),

    async failure(attributes) {
      await fixture.mount(attributes);
      await fixture.status("error");
      return (await fixture.errors()).at(-1);
    },
  };

  before(async () => {
    const respond = (request, response) => {
      fixture.requests.push(request);
      if (request.url === "/never") return;
      (plainPages.get(request.url) ?? (() => response.writeHead(404).end()))(response);
    };
    caddy = await startCaddy({
      widgets: `remote_components {\nroot ${root}\n}`,
      open: `remote_components {\nroot ${root}\nnetwork public\n}`,
      shim: shimSite("network public"),
      exclusive: `remote_components {\nroot ${root}\nframe_ancestors https://app.example\n}`,
    });
    Object.assign(fixture, caddy.origins, { scf: { base: shimBase(caddy.origins.shim) } });
    fixture.host = `http://localhost:${(await serve(respond)).port}`;
    fixture.stranger = (await serve(respond)).origin;
    fixture.otherStranger = (await serve(respond)).origin;
    context = await launchChromium();
    fixture.page = context.pages()[0];
  });

  beforeEach(() => {
    const html = `<!doctype html><body style="margin: 0; width: 600px"><script>(${hostHelpers})()</script>
      <script type="module" src="${fixture.widgets}/rc-host.js"></script>`;
    return fixture.page.goto(fixture.plain(html, { origin: fixture.host }));
  });

  afterEach(() =>
    Promise.all(
      context
        .pages()
        .slice(1)
        .map((page) => page.close()),
    ),
  );

  after(async () => {
    caddy?.stop();
    await context?.close();
  });

  return fixture;
}

/** Returns the frame of the page in the enclosure that `iframe` shows. */
export function pageIn(iframe) {
  return until("the frame to load", async () => {
    const frame = (await iframe.contentFrame())?.childFrames()[0];
    return /^(http|blob|about:srcdoc)/.test(frame?.url()) && frame;
  });
}

/** Waits until `probe` is truthy in a page or frame. Polls from outside, since a hidden frame gets no animation frames. */
export function eventually(target, probe, argument) {
  return until(`${probe} with ${JSON.stringify(argument)}`, () => target.evaluate(probe, argument), 30_000);
}
