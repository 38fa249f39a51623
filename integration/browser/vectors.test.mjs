// The host's normalizer and policy, against the vectors that the Go packages are tested with.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { bundle } from "./support/bundle.mjs";

const vectors = (name) =>
  JSON.parse(fs.readFileSync(new URL(`../../${name}/testdata/host-vectors.json`, import.meta.url)));

const host = {};
const source = `import { normalize } from "../../../web/src/host/normalize.ts";
  import { networkPolicy, readReach } from "../../../web/src/host/network.ts";
  Object.assign(host, { normalize, networkPolicy, readReach });`;
new Function("host", await bundle(source))(host);

test("the host normalizes as the server does", () => {
  for (const { name, html, want } of vectors("normalize")) {
    assert.equal(host.normalize(html, '<script src="/rc-runtime.js"></script>'), want, name);
  }
});

test("the host reads network and resources, and writes its policy, as the server does", () => {
  for (const { network, resources, csp } of vectors("policy")) {
    const write = () => host.networkPolicy(host.readReach(network, resources), ["'self'"]);
    if (csp) assert.equal(write(), csp, `${network} ${resources}`);
    else assert.throws(write, { code: "load" }, `${network} ${resources}`);
  }
});
