// The shim's protocol by hand. On port 443, the npm package safe-content-frame does this for you.
const PRODUCT = "example";

const form = document.querySelector("form");
const status = document.querySelector("[role=status]");
const bytes = (text) => new TextEncoder().encode(text).buffer;

async function originFor(salt) {
  const digest = await crypto.subtle.digest("SHA-256", bytes([PRODUCT, salt, location.origin].join("$@#|")));
  const number = new Uint8Array(digest).reduce((sum, byte) => sum * 256n + BigInt(byte), 0n);
  return `http://${number.toString(36).padStart(50, "0")}-h1.sandbox.${location.host}`;
}

async function show(html, salt) {
  const origin = await originFor(salt);
  const frame = document.createElement("iframe");
  frame.title = "The document";
  frame.sandbox = "allow-scripts allow-same-origin";
  frame.src = `${origin}/${PRODUCT}/shim.html?origin=${encodeURIComponent(location.origin)}`;
  frame.onload = () => {
    frame.onload = null; // the document loads next
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = ({ data }) => {
      status.textContent = data.type === "error" ? data.message : `Shown at ${origin}`;
    };
    const message = { body: bytes(html), mimeType: "text/html; charset=utf-8", salt: bytes(salt) };
    frame.contentWindow.postMessage(message, origin, [port2]);
  };
  document.querySelector("#stage").replaceChildren(frame);
}

form.onsubmit = (event) => {
  event.preventDefault();
  show(form.elements.html.value, form.elements.salt.value);
};
form.requestSubmit();
