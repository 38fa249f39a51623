// Each contender is a `remote` and a `host` function, which run in the browser, and what they import.
//
// For calls, a remote defines `window.add`, which adds in the host. For resizing, a host keeps its slot as tall as
// the remote's content. A host resolves to its slot once it is set up.

function ownHost(src) {
  const element = Object.assign(document.createElement("remote-component"), { src, props: { add: (a, b) => a + b } });
  document.body.append(element);
  return new Promise((resolve) => element.addEventListener("ready", () => resolve(element)));
}

const ours = {
  name: "<remote-component>",
  hasRuntime: true,
  hostImports: 'import "../../../web/dist/rc-host.js"',
  host: ownHost,
  remote: () => {
    window.add = (a, b) => rc.props.add(a, b);
  },
};

const PENPAL = 'import { connect, WindowMessenger } from "penpal"';

const penpal = {
  name: "Penpal",
  hostImports: PENPAL,
  remoteImports: PENPAL,
  host: async (src) => {
    const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
    const messenger = new WindowMessenger({ remoteWindow: frame.contentWindow, allowedOrigins: [new URL(src).origin] });
    await connect({ messenger, methods: { add: (a, b) => a + b } }).promise;
    return frame;
  },
  remote: async () => {
    const host = await connect({ messenger: new WindowMessenger({ remoteWindow: parent, allowedOrigins: ["*"] }) })
      .promise;
    window.add = (a, b) => host.add(a, b);
  },
};

const RESIZER = 'import { initialize } from "@open-iframe-resizer/core"';

const resizer = {
  name: "@open-iframe-resizer/core",
  hostImports: RESIZER,
  remoteImports: RESIZER,
  host: async (src) => {
    const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src }));
    await initialize({}, frame);
    return frame;
  },
  // Importing it is all that a remote does. This keeps the import in the bundle.
  remote: () => Object.assign(window, { initialize }),
};

export const CALLERS = [ours, penpal];
export const RESIZERS = [ours, resizer];
