// React reorders keyed children with insertBefore and appendChild, which reload every frame in the node that moves.
// moveBefore does not, and React has no way to ask for it. So the ancestors of an element get their own two methods.

type Parent = Element & { moveBefore?: (node: Node, child: Node | null) => void };

/** The elements and their ancestors. */
const holders = new WeakSet<Node>();
const adapted = new WeakSet<Node>();

/** Keeps the element's page running when React moves it, or a node around it, among its siblings. */
export function keepStateOnMoves(element: Element): void {
  for (let node = element; node.parentElement; node = node.parentElement) {
    holders.add(node);
    adapt(node.parentElement);
  }
}

function adapt(parent: Parent): void {
  if (!parent.moveBefore || adapted.has(parent)) return;
  adapted.add(parent);
  for (const name of ["insertBefore", "appendChild"]) {
    // Another library's method is left alone.
    if (Object.hasOwn(parent, name)) continue;
    const value = (node: Node, ...rest: (Node | null)[]): Node => {
      const isReorder = holders.has(node) && node.parentNode === parent && parent.isConnected;
      if (!isReorder) return Object.getPrototypeOf(parent)[name].call(parent, node, ...rest);
      parent.moveBefore?.(node, name === "insertBefore" ? (rest[0] ?? null) : null);
      return node;
    };
    Object.defineProperty(parent, name, { value, writable: true, configurable: true });
  }
}
