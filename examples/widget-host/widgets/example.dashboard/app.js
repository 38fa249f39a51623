import { connect, useVisibility } from "../../../_widgets/sdk.js";

const SLOW_MS = 200;
const REFRESH_MS = 30_000;

const client = await connect();
// The manifest is the one place that names the API.
const api = client.info.permissions.find((permission) => permission.startsWith("net:")).slice("net:".length);
const note = document.querySelector("p");
const isSlow = ({ latencyMs }) => latencyMs > SLOW_MS;

function row(service) {
  const item = document.querySelector("template").content.firstElementChild.cloneNode(true);
  item.classList.toggle("warning", isSlow(service));
  item.querySelector("span").textContent = service.name;
  item.querySelector("progress").value = service.latencyMs;
  item.querySelector("data").textContent = `${service.latencyMs} ms`;
  return item;
}

let refreshes = 0;

async function refresh() {
  // Answers can arrive in any order, and only the latest request's is shown.
  const turn = ++refreshes;
  try {
    const response = await client.net.fetch(`${api}/mock/services`);
    if (turn !== refreshes) return;
    if (!response.ok) throw new Error(`The API answered ${response.status}.`);
    const services = response.json();
    const slow = services.filter(isSlow);
    const shown = client.info.meta.onlySlow ? slow : services;
    document.querySelector("ul").replaceChildren(...shown.map(row));
    const textContent = `${shown.length} of ${services.length} services, at ${new Date().toLocaleTimeString()}`;
    Object.assign(note, { className: "muted", textContent });
    const tone = slow.length > 0 ? "warning" : "success";
    await client.ui.setStatusItem("health", { text: `${slow.length} of ${services.length} services slow`, tone });
  } catch (error) {
    if (turn !== refreshes) return;
    document.querySelector("ul").replaceChildren();
    Object.assign(note, { className: "error", textContent: error.message });
    await client.ui.setStatusItem("health", { text: "Services unknown", tone: "error" });
  }
}

function offerFilter() {
  const label = client.info.meta.onlySlow ? "Show all services" : "Show slow services only";
  return client.ui.setContextMenu([{ id: "filter", label }]);
}

client.on("command", refresh);
client.on("action", ({ id }) =>
  id === "filter" ? client.meta.set({ onlySlow: !client.info.meta.onlySlow }) : refresh(),
);
client.on("meta", () => Promise.all([offerFilter(), refresh()]));
client.ui.setHeaderActions([{ id: "refresh", icon: "rotate", title: "Refresh" }]);
offerFilter();

let timer;
// biome-ignore lint/correctness/useHookAtTopLevel: it is no React hook
useVisibility(client, {
  onActive() {
    timer = setInterval(refresh, REFRESH_MS);
    refresh();
  },
  onDormant: () => clearInterval(timer),
});
