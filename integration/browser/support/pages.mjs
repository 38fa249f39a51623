// Pages that report what they could do.

/** Runs in the page. Each helper resolves to whether it worked. */
function abilities() {
  const works = (action) =>
    Promise.resolve()
      .then(action)
      .then(
        () => true,
        () => false,
      );
  const loads = (tag, properties) =>
    new Promise((resolve) => {
      const handlers = { onload: () => resolve(true), onerror: () => resolve(false) };
      document.body.append(Object.assign(document.createElement(tag), handlers, properties));
    });
  return {
    works,
    fetches: (url) => works(() => fetch(url)),
    imports: (url) => works(() => import(url)),
    runs: (src) => loads("script", { src }),
    shows: (src) => loads("img", { src }),
    styles: (href) => loads("link", { rel: "stylesheet", href }),
    connects: (url) =>
      works(() => new Promise((onopen, onerror) => Object.assign(new WebSocket(url), { onopen, onerror }))),
    // A refused frame fires load too, so this listens for its page.
    frames: (src) =>
      new Promise((resolve) => {
        const frame = Object.assign(document.createElement("iframe"), { src });
        addEventListener("message", ({ source }) => source === frame.contentWindow && resolve(true));
        addEventListener("securitypolicyviolation", (event) => {
          if (event.effectiveDirective === "frame-src") resolve(false);
        });
        document.body.append(frame);
      }),
  };
}

/** Returns a page that reports `probe(abilities, query)`. */
export function probePage(probe) {
  return `<!doctype html><body><script>
    Promise.resolve((${probe})((${abilities})(), Object.fromEntries(new URLSearchParams(location.search))))
      .catch(String)
      .then((report) => parent.postMessage({ report }, "*"));
  </script>`;
}

export const PIXEL = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>';
