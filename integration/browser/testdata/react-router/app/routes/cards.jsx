import { RemoteComponent } from "caddy-widgets/react";
import { useState } from "react";
import { useSearchParams } from "react-router";

const Note = ({ id }) => <RemoteComponent id={id} html="<input>" timeout={60_000} />;

export default function Cards() {
  const [query] = useSearchParams();
  const [ids, setIds] = useState(["a", "b", "c"]);
  const Kind = query.has("bare") ? BareNote : Note;
  return (
    <>
      <button type="button" onClick={() => setIds(ids.toReversed())}>Reverse</button>
      <button type="button" onClick={() => setIds([ids[1], ids[0], ids[2]])}>Swap</button>
      {query.has("order") ? (
        <div style={{ display: "grid", readingFlow: "grid-order" }}>
          {ids.toSorted().map((id) => (
            <section key={id} style={{ order: ids.indexOf(id) }}>
              <Kind id={id} />
            </section>
          ))}
        </div>
      ) : (
        <div>
          {ids.map((id) => (
            <section key={id}>
              <Kind id={id} />
            </section>
          ))}
        </div>
      )}
    </>
  );
}

const BareNote = ({ id }) => (
  <remote-component id={id} ref={(element) => void (element && (element.html = "<input>"))} suppressHydrationWarning />
);
