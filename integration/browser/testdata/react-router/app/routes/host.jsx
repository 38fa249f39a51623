import { RemoteComponent } from "caddy-widgets/react";
import { useState } from "react";
import { useSearchParams } from "react-router";

export default function Host() {
  const [query] = useSearchParams();
  const [count, setCount] = useState(0);
  const [events, setEvents] = useState([]);
  const note = (text) => setEvents((before) => [...before, text]);
  return (
    <>
      <RemoteComponent
        src={query.get("src")}
        html={query.get("html")}
        timeout={query.get("timeout") ?? 60_000}
        overlayOrigins={[]}
        className="counter"
        ref={(element) => {
          window.element = element;
        }}
        props={{ count, onIncrement: () => setCount(count + 1) }}
        onReady={() => note("ready")}
        onError={(error) => note(`error ${error.code}`)}
        onLink={(event) => {
          event.preventDefault();
          note(`link ${event.detail.url} at ${count}`);
        }}
        onDownload={(event) => {
          event.preventDefault();
          note(`download ${event.detail.name}`);
        }}
      >
        <p>Loading…</p>
      </RemoteComponent>
      <output>{events.join(", ")}</output>
    </>
  );
}
