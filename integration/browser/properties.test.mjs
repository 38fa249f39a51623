// Properties of the browser's parsers, on seeded random input. For a longer search, set ROUNDS and SEED.
import assert from "node:assert/strict";
import crypto from "node:crypto";
import { test } from "node:test";
import { bundle } from "./support/bundle.mjs";

const ROUNDS = Number(process.env.ROUNDS ?? 300);
let state = Number(process.env.SEED ?? 1);

function below(limit) {
  state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
  return Math.floor((state / 2 ** 32) * limit);
}
const anyOf = (list) => list[below(list.length)];
const listOf = (most, make) => Array.from({ length: below(most + 1) }, make);
const bufferOf = (bytes) => Uint8Array.from(Buffer.from(bytes)).buffer;

/** Returns the text with one piece replaced, or cut short. */
function damage(text) {
  const at = below(text.length);
  const inserted = anyOf([...'"\\,:{}[] =A0\0é', "", "null", "\\u0000", text.slice(below(text.length))]);
  return text.slice(0, at) + inserted + text.slice(at + anyOf([0, 1, 1, below(40), text.length]));
}

/** Returns what a module in web/src exports under `names`. It sees `globals` in place of Node's. */
async function load(file, names, globals = {}) {
  const exported = {};
  const source = `import { ${names} } from "../../../web/src/${file}"; Object.assign(exported, { ${names} });`;
  new Function("exported", ...Object.keys(globals), await bundle(source))(exported, ...Object.values(globals));
  return exported;
}

test("a signed origin shows exactly what its key signed, or nothing", async () => {
  const { verifyContent } = await load("sandbox/signed.ts", "verifyContent");
  const ENVELOPE = "application/vnd.scf-signed+json";
  const [key, otherKey] = [1, 2].map((byte) => {
    const der = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), Buffer.alloc(32, byte)]);
    return crypto.createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  });
  const salt = `signed:${Buffer.from(key.export({ format: "jwk" }).x, "base64url").toString("base64")}:`;
  function seal(mimeType, body, by) {
    const statement = `scf-signed-document-v1\0${mimeType}\0${crypto.createHash("sha256").update(body).digest("hex")}`;
    const signature = crypto.sign(null, Buffer.from(statement), by).toString("base64");
    return { mimeType, body: body.toString("base64"), signature };
  }

  for (let round = 0; round < ROUNDS; round++) {
    const mimeType = anyOf(["text/html", "text/plain; charset=utf-16", "image/svg+xml", ENVELOPE]);
    const body = Buffer.from(listOf(60, () => below(256)));
    const envelope = seal(mimeType, body, key);
    const show = (text, type = ENVELOPE) =>
      verifyContent(bufferOf(salt + round), { mimeType: type, body: bufferOf(text) }).then(
        (shown) => [shown.mimeType, Buffer.from(shown.body)],
        (error) => void assert.match(error.message, /envelope is malformed|signature is wrong|only signed documents/),
      );

    const json = JSON.stringify(envelope);
    assert.deepEqual(await show(json), [mimeType, body], json);
    const field = anyOf(Object.keys(envelope));
    for (const damaged of [damage(json), JSON.stringify({ ...envelope, [field]: damage(envelope[field]) })]) {
      const shown = await show(damaged);
      if (shown) assert.deepEqual(shown, [mimeType, body], damaged);
    }
    const underOtherType = await show(json, damage(ENVELOPE));
    if (underOtherType) assert.deepEqual(underOtherType, [mimeType, body]);
    assert.equal(await show(JSON.stringify(seal(mimeType, body, otherKey))), undefined);
    assert.equal(await show(body, mimeType), undefined);
  }
});

test("a watch hears what a whole answer says, however it arrives, and takes any other for an outage", async () => {
  const STATES = ["current", "outdated", "ended", "reopenable", "expired"];
  let respond;
  const { watch, unwatch } = await load("frame/watch.ts", "watch, unwatch", {
    fetch: async () => respond(),
    document: new EventTarget(),
    addEventListener() {},
    // Only the wait after a failure is short.
    setTimeout: (run, milliseconds) => (milliseconds < 1000 ? setImmediate(run) : undefined),
    clearTimeout: clearImmediate,
  });
  function inPieces(text) {
    const bytes = Buffer.from(text);
    const pieces = [];
    for (let at = 0; at < bytes.length; at += pieces.at(-1).length) pieces.push(bytes.subarray(at, at + 1 + below(24)));
    return ReadableStream.from(pieces);
  }
  function standingsIn(text) {
    try {
      const { sessions } = JSON.parse(text).result;
      const isValid = ({ state, permissions = [] }) =>
        STATES.includes(state) && permissions.every((name) => typeof name === "string");
      return sessions.every(isValid) ? sessions : undefined;
    } catch {
      return undefined;
    }
  }

  for (let round = 0; round < ROUNDS; round++) {
    const standing = () => ({ state: anyOf(STATES), permissions: listOf(2, () => anyOf(["storage", "é😀", " "])) });
    const sessions = [standing(), ...listOf(3, standing)];
    const whole = " ".repeat(below(40)) + JSON.stringify({ jsonrpc: "2.0", id: 1, result: { sessions } });
    const text = Buffer.from(anyOf([whole, damage(whole), damage(whole)])).toString();
    const status = anyOf([200, 200, 200, 502]);
    const said = status === 200 ? standingsIn(text) : undefined;
    if (said?.length === 0) continue; // Nobody would hear anything.

    const heard = [];
    const watchers = [];
    respond = () => (heard.length > 0 ? new Promise(() => {}) : new Response(inPieces(text), { status }));
    await new Promise((resolve) => {
      for (const index of sessions.keys()) {
        const note = (news) => {
          heard[index] = news;
          resolve();
        };
        const url = new URL("https://widgets.test/_widgets/call");
        watchers.push({ url, token: String(index), onStatus: note, onOutage: () => note("outage") });
        watch({}, watchers[index]);
      }
    });
    watchers.forEach(unwatch);
    assert.deepEqual(heard, said?.slice(0, sessions.length) ?? sessions.map(() => "outage"), text);
  }
});
