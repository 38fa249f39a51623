// rc-runtime.js: defines window.rc and, in a frame, connects it to the host.

import { answerCall } from "../protocol/calls.ts";
import { dialect } from "../protocol/errors.ts";
import * as messages from "../protocol/messages.ts";
import { Channel, handler } from "../rpc/channel.ts";
import type { OverlayRequest } from "./api.ts";
import { StateEvents } from "./events.ts";
import { reportFocus, reportTabAtEdges, takeFocus } from "./focus.ts";
import { requestConnection } from "./handshake.ts";
import { handleLinks } from "./links.ts";
import { type Connection, Overlays } from "./overlays.ts";
import { type PageProgress, watchProgress } from "./progress.ts";
import { PropsStore } from "./props.ts";
import { reportProblems } from "./reports.ts";
import { yieldToPageLayers } from "./sheets.ts";
import { SizeReporter } from "./size-reporter.ts";
import { provideStorage } from "./storage.ts";
import { PageTheme } from "./theme.ts";

interface Page {
  events: StateEvents;
  props: PropsStore;
  overlays: Overlays;
  progress: PageProgress;
  report(thrown: unknown): void;
}

function start(): void {
  const events = new StateEvents();
  const props = new PropsStore(() => events.announce("props-changed"));
  const connectToParent = (): Promise<Connection> => {
    const connection = new Promise<Connection>((resolve) =>
      requestConnection((port, init) =>
        resolve({ channel: connect(port, init, { events, props, overlays, progress, report }), init }),
      ),
    );
    const progress = watchProgress();
    const report = reportProblems(connection);
    return connection;
  };
  const overlays: Overlays = new Overlays(window.parent === window ? undefined : connectToParent());

  Object.defineProperties(events, {
    props: { get: () => props.current, enumerable: true },
    overlay: { value: (request: OverlayRequest) => overlays.open(request), enumerable: true },
  });
  Object.defineProperty(window, "rc", { value: events, enumerable: true });
  provideStorage();
  // A framework that hydrates the whole document expects only its own elements.
  document.currentScript?.remove();
}

function connect(port: MessagePort, init: messages.Init, { events, props, overlays, progress, report }: Page): Channel {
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
        if (parsed) events.announce("theme-changed");
      }),
      [messages.OVERLAY_DISMISSED]: handler(messages.dismissedParams, ({ id, reason }) =>
        overlays.dismissed(id, reason),
      ),
    },
  });
  const theme = new PageTheme(init.theme);
  let sizeMessage = messages.PROGRESS;
  const sizes = new SizeReporter(init, (size) => channel.notify(sizeMessage, { size }));
  let parsed = false;

  // WebKit gives up on reloading a Blob before it hides the page.
  addEventListener(location.protocol === "blob:" ? "beforeunload" : "pagehide", (event) => {
    if (!(event as PageTransitionEvent).persisted) channel.notify(messages.LEAVING, { hash: location.hash });
  });
  reportFocus(channel);
  if (!init.nativeTab) reportTabAtEdges(channel);
  handleLinks(channel, init);
  props.apply({ set: init.props, del: [] }, channel, report);

  progress.ifStreaming(init.streaming === true, () => {
    props.publish();
    channel.notify(messages.PROGRESS, { size: sizes.start() });
  });
  void progress.parsed.then(async () => {
    parsed = true;
    props.reveal();
    events.announce("theme-changed");
    await progress.presentable(() => {
      yieldToPageLayers();
      theme.apply();
    });
    channel.notify(messages.READY, { size: sizes.start() });
    sizeMessage = messages.SIZE_CHANGED;
  });
  return channel;
}

// Own properties only: an element with id="rc" also shows up as window.rc.
if (!Object.hasOwn(window, "rc")) start();
