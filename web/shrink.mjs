// A second minifier for the runtime, which every page loads before anything else.
import { minify } from "terser";

/** The properties to shorten. A name that a page, the host or the browser also knows must never be here. */
const INTERNAL = `
  abortServing accepts admits announce cancelMethod channel checkSoon current decodeError dialog dismissed element
  encodeError events fault functions handle ifStreaming isRequestId looping maxInFlight measure notifications notify
  options overhangs overlays owner parsed presentable progress property proxy publish refusalOf report request requests
  reveal run setLayout signals start wire`;

/** @returns {Promise<string>} */
export async function shrink(source) {
  const regex = new RegExp(`^(${INTERNAL.trim().split(/\s+/).join("|")})$`);
  const { code } = await minify(source, {
    ecma: 2022,
    compress: { passes: 3, unsafe_arrows: true, global_defs: { "NodeFilter.SHOW_TEXT": 4, "Number.NaN": Number.NaN } },
    mangle: { properties: { builtins: true, regex } },
    format: { ascii_only: true },
  });
  return code;
}
