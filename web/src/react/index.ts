// caddy-widgets/react. Each export has a module of its own, so that a page's bundler can leave the element out.

export { RemoteComponent, type RemoteComponentProps } from "./component.js";
export { RemoteComponentProvider, type RemoteComponentProviderProps } from "./defaults.js";
export type { RemoteComponentAttributes } from "./jsx.js";
export { useProps } from "./use-props.js";
