import { RemoteComponent, RemoteComponentProvider } from "caddy-widgets/react";
import { useSearchParams } from "react-router";

export default function Confined() {
  const { src, network } = Object.fromEntries(useSearchParams()[0]);
  return (
    <RemoteComponentProvider network="none" scf={{ base: "https://sandbox.test" }} timeout={60_000}>
      <RemoteComponentProvider network={undefined} allow="fullscreen">
        <remote-component id="bare" src={`${src}?bare`} suppressHydrationWarning />
        <RemoteComponent id="inherits" src={`${src}?inherits`} network={null} />
        <RemoteComponent id="own" src={`${src}?own`} network={[network]} scf={{ salt: "instance" }} />
      </RemoteComponentProvider>
    </RemoteComponentProvider>
  );
}
