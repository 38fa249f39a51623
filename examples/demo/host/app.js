import { configure } from "/rc-host.js";
import { showAnswers } from "./answers.js";

// From `caddy widgets label <publisher>`.
const LABELS = {
  acme: "qivthlmhyfekbiqklot42xv4vj",
  globex: "lpa2bdji4qh6phfd5syhpm55ct",
  probe: "xkohg3yz473aw73hmsw3bn4qrq",
};

const local = (name) => `http://${name}.localhost:${location.port}`;
const originOf = (publisher) => local(`${LABELS[publisher]}.widgets`);

function show(container, src, props) {
  const element = container.querySelector("remote-component");
  element.addEventListener("error", ({ detail }) => element.replaceChildren(detail.message));
  container.querySelector("figcaption").textContent = src;
  return Object.assign(element, { src, props });
}

function showBooking(section) {
  const [place, seats] = section.querySelectorAll("input");
  let bookings = 0;

  function onBook(time) {
    // The caller is untrusted, and this runs with the host's authority.
    if (typeof time !== "string" || !/^\d\d:\d\d$/.test(time)) throw new TypeError("That is not a time.");
    section.querySelector("output").value = `was called with "${time}".`;
    return { number: ++bookings };
  }

  const props = () => ({ place: place.value, seats: seats.valueAsNumber, onBook });
  const element = show(section, `${originOf("acme")}/`, props());
  section.addEventListener("input", () => {
    element.props = props();
  });
}

// The gate redirects to the version that runs, or says why none does.
async function showWidget(section) {
  const id = section.dataset.widget;
  const response = await fetch(`${originOf(id.split(".")[0])}/${id}/`);
  if (response.ok) return show(section, response.url, {});

  const refusal = Object.assign(document.createElement("p"), { className: "refusal" });
  const status = Object.assign(document.createElement("strong"), { textContent: `HTTP ${response.status}` });
  refusal.append(status, " ", await response.text());
  section.querySelector("remote-component").replaceWith(refusal);
  section.querySelector("figcaption").textContent = response.url;
}

function showModes(section) {
  // Something for the probe to look for.
  const secret = "demo-secret";
  // biome-ignore lint/suspicious/noDocumentCookie: the probe reads it in the same way
  document.cookie = `${secret}=1`;
  localStorage.setItem(secret, "1");
  for (const figure of section.querySelectorAll("figure")) {
    const onOrigin = (origin) => figure.querySelector("figcaption").replaceChildren(`origin: ${origin}`);
    show(figure, `${originOf("probe")}/`, { elsewhere: local("elsewhere"), secret, onOrigin });
  }
}

configure({ scf: { base: local("widgets") }, timeout: 30_000 });

document.querySelector("#theme").addEventListener("change", ({ target }) => {
  document.documentElement.style.colorScheme = target.value;
});

const targets = { api: local("api"), elsewhere: local("elsewhere"), neighbour: originOf("acme") };

showBooking(document.querySelector("#publisher"));
showAnswers(document.querySelector("#answers"));
showModes(document.querySelector("#modes"));
show(document.querySelector("#confined"), `${originOf("probe")}/`, targets);
show(document.querySelector("#unconfined"), `${local("unconfined")}/`, targets);
await Promise.all([...document.querySelectorAll("[data-widget]")].map(showWidget));
