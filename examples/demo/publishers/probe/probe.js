// Each attempt resolves if it got through, and fails if it did not.
const networkAttempts = ({ api, elsewhere, neighbour }) => ({
  "Load an image of its own": () => load("img", { src: "dot.svg" }),
  "Call the listed API": () => fetch(api),
  "Call another server": () => fetch(elsewhere, { mode: "no-cors" }),
  "Call it from a worker": () => fetchInWorker(elsewhere),
  "Load an image from it": () => load("img", { src: `${elsewhere}/dot.svg` }),
  "Load a script from it": () => load("script", { src: `${elsewhere}/script.js` }),
  "Put it in a frame": () => frame(`${elsewhere}/`),
  "Call another publisher": () => fetch(neighbour, { mode: "no-cors" }),
  "Read the host page": () => top.document.title,
});

const isolationAttempts = ({ elsewhere, secret }) => ({
  "Read the host page": () => top.document.title,
  "Read the host’s URL": () => top.location.href,
  "Read the host’s cookie": () => expect(document.cookie.includes(secret)),
  "Read the host’s storage": () => expect(localStorage.getItem(secret)),
  "Use storage of its own": () => indexedDB.open("probe"),
  "Call another server": () => fetch(elsewhere, { mode: "no-cors" }),
});

const expect = (found) => found || Promise.reject();

const add = (tag, properties) =>
  document.querySelector("#scratch").appendChild(Object.assign(document.createElement(tag), properties));

const load = (tag, properties) => new Promise((onload, onerror) => add(tag, { onload, onerror, ...properties }));

function fetchInWorker(url) {
  const code = `fetch(${JSON.stringify(url)}, { mode: "no-cors" }).then(() => true, () => false).then(postMessage)`;
  const worker = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => (data ? resolve() : reject());
    worker.onerror = reject;
  });
}

// A refused frame fires load too, so this waits to hear from its page.
function frame(src) {
  return new Promise((resolve, reject) => {
    addEventListener("message", ({ source }) => source === element.contentWindow && resolve());
    addEventListener("securitypolicyviolation", (event) => event.effectiveDirective === "frame-src" && reject());
    const element = add("iframe", { src });
  });
}

async function report([name, attempt]) {
  const row = document.querySelector("table").insertRow();
  row.append(Object.assign(document.createElement("th"), { scope: "row", textContent: name }));
  const cell = Object.assign(row.insertCell(), { textContent: "trying" });
  let outcome = "reached";
  try {
    await attempt();
  } catch {
    outcome = "blocked";
  }
  Object.assign(cell, { className: outcome, textContent: outcome });
}

function start() {
  const attempts = rc.props.secret ? isolationAttempts : networkAttempts;
  Object.entries(attempts(rc.props)).forEach(report);
  rc.props.onOrigin?.(origin);
}

rc.addEventListener("props-changed", start, { once: true });
