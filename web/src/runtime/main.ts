// rc-runtime.js: defines window.rc and, in a frame, connects it to the host.

import { answerCall } from "../protocol/calls.ts";
import { dialect, toWireError } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import type { OverlayRequest } from "./api.ts";
import { reportFocus, reportTabAtEdges, takeFocus } from "./focus.ts";
import { requestConnection } from "./handshake.ts";
import { type Connection, Overlays } from "./overlays.ts";
import { type PageProgress, watchProgress } from "./progress.ts";
import { PropsStore } from "./props.ts";
import { yieldToPageLayers } from "./sheets.ts";
import { SizeReporter } from "./size-reporter.ts";
import { PageTheme } from "./theme.ts";

interface Page {
  events: EventTarget;
  props: PropsStore;
  overlays: Overlays;
  progress: PageProgress;
}

function start(): void {
  const events = new EventTarget();
  const props = new PropsStore(() => events.dispatchEvent(new Event("props-changed")));
  const connectToParent = (resolve: (connection: Connection) => void): void => {
    const progress = watchProgress();
    requestConnection((port, init) =>
      resolve({ channel: connect(port, init, { events, props, overlays, progress }), init }),
    );
  };
  const overlays: Overlays = new Overlays(window.parent === window ? undefined : new Promise(connectToParent));

  Object.defineProperties(events, {
    props: { get: () => props.current, enumerable: true },
    overlay: { value: (request: OverlayRequest) => overlays.open(request), enumerable: true },
  });
  Object.defineProperty(window, "rc", { value: events, enumerable: true, writable: false, configurable: false });
}

function connect(port: MessagePort, init: messages.Init, { events, props, overlays, progress }: Page): Channel {
  const channel: Channel = new Channel(port, dialect, {
    requests: {
      [messages.CALL]: handler(messages.callParams, (call, signal) =>
        answerCall(overlays.find(call.ref), call, signal),
      ),
      [messages.FOCUS]: handler(messages.focusParams, (params) => takeFocus(channel, params)),
    },
    notifications: {
      [messages.PROPS_CHANGED]: handler(messages.propsParams, (change) => props.apply(change, channel, report)),
      [messages.LAYOUT_CHANGED]: handler(messages.layoutParams, ({ layout }) => sizes.setLayout(layout)),
      [messages.THEME_CHANGED]: handler(messages.themeParams, (params) => {
        theme.apply(params.theme);
        sizes.checkSoon();
        if (parsed) announceTheme();
      }),
      [messages.OVERLAY_DISMISSED]: handler(messages.dismissedParams, ({ id, reason }) =>
        overlays.dismissed(id, reason),
      ),
    },
  });
  const report = (thrown: unknown): void =>
    channel.notify(messages.ERROR, { error: { code: "runtime", ...toWireError(thrown) } });
  const announceTheme = (): boolean => events.dispatchEvent(new Event("theme-changed"));
  const theme = new PageTheme(init.theme);
  const sizes = new SizeReporter(init.layout, (size) => channel.notify(messages.SIZE_CHANGED, { size }));
  let parsed = false;

  addEventListener("error", (event) => report(event.error ?? event.message));
  addEventListener("unhandledrejection", (event) => report(event.reason));
  reportFocus(channel);
  if (init.nativeTab !== true) reportTabAtEdges(channel);
  props.apply({ set: init.props, del: [] }, channel, report);

  void progress.parsed.then(async () => {
    parsed = true;
    props.reveal();
    announceTheme();
    await progress.presentable(() => {
      yieldToPageLayers();
      theme.apply();
    });
    channel.notify(messages.READY, { size: sizes.start() });
  });
  return channel;
}

// Own properties only: an element with id="rc" also shows up as window.rc.
if (!Object.hasOwn(window, "rc")) start();
