import { configure } from "caddy-widgets";
import { StrictMode, useState } from "react";
import { createRoot } from "react-dom/client";

configure({ overlayOrigins: [] });

function App() {
  const [count, setCount] = useState(0);
  const [status, setStatus] = useState("Loading…");
  return (
    <main>
      <remote-component
        src={`http://widgets.localhost:${location.port}/counter.html`}
        frameTitle="Counter"
        props={{ count, onIncrement: () => setCount((before) => before + 1) }}
        onready={() => setStatus("The counter is ready.")}
        onerror={({ detail }) => setStatus(detail.message)}
      />
      <p>{status}</p>
    </main>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
