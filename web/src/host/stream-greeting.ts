/** With this, the loader in a frame offers a port for the pieces of its page. */
export const STREAM_GREETING = "rc/stream";
