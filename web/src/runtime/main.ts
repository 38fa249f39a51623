// rc-runtime.js: defines window.rc and, in a frame, connects it to the host.

import { dialect, toWireError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import { requestConnection } from "./handshake.ts";
import { type PageProgress, watchProgress } from "./progress.ts";
import { PropsStore } from "./props.ts";
import { SizeReporter } from "./size-reporter.ts";

function start(): void {
  const rc = new EventTarget();
  const props = new PropsStore(() => rc.dispatchEvent(new Event("props-changed")));
  Object.defineProperty(rc, "props", { get: () => props.current, enumerable: true });
  Object.defineProperty(window, "rc", { value: rc, enumerable: true, writable: false, configurable: false });
  if (window.parent === window) return;

  const progress = watchProgress();
  requestConnection((port, init) => void connect(port, init, props, progress));
}

async function connect(
  port: MessagePort,
  init: messages.Init,
  props: PropsStore,
  progress: PageProgress,
): Promise<void> {
  const channel: Channel = new Channel(port, dialect, {
    notifications: {
      [messages.PROPS_CHANGED]: handler(messages.propsParams, (change) => props.apply(change, channel, report)),
      [messages.LAYOUT_CHANGED]: handler(messages.layoutParams, ({ layout }) => sizes.setLayout(layout)),
    },
  });
  const report = (thrown: unknown): void =>
    channel.notify(messages.ERROR, { error: { code: "runtime", ...toWireError(thrown) } });
  const sizes = new SizeReporter(init.layout, (size) => channel.notify(messages.SIZE_CHANGED, { size }));

  addEventListener("error", (event) => report(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => report(event.reason));
  props.apply({ set: init.props, del: [] }, channel, report);

  await progress.parsed;
  props.reveal();
  await progress.presentable();
  channel.notify(messages.READY, { size: sizes.start() });
}

// Own properties only: an element with id="rc" also shows up as window.rc.
if (!Object.hasOwn(window, "rc")) start();
