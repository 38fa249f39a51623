import { useProps } from "caddy-widgets/react";
import { useState } from "react";

function Late() {
  return <p>Late sees {useProps().count ?? "nothing"}</p>;
}

export default function Page() {
  const { count = "no", onIncrement } = useProps();
  const [isLate, setLate] = useState(false);
  return (
    <>
      <button type="button" onClick={() => onIncrement?.()}>Clicked {count} times</button>
      <button type="button" onClick={() => setLate(true)}>Mount</button>
      {isLate && <Late />}
    </>
  );
}
