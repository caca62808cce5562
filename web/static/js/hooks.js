// State that views share, and fetching.

import { createContext } from "../vendor/preact.js";
import { useContext, useEffect, useState } from "../vendor/preact-hooks.js";

export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact-hooks.js";

export const Shared = createContext();

/** Gives the server's `state` and the `notes`, with `act`, `confirm` and `openSource`. */
export const useApp = () => useContext(Shared);

/** Loads again when `inputs` change, and `pause(value)` milliseconds later, as `load(value, signal)`. */
export function useLoaded(load, inputs, pause = () => null) {
  const [loaded, setLoaded] = useState({});
  useEffect(() => {
    const leaving = new AbortController();
    let timer;
    async function run(last) {
      const next = await load(last, leaving.signal).then((value) => ({ value }), (error) => ({ error }));
      if (leaving.signal.aborted) return;
      if (!last || next.value !== last) setLoaded((shown) => ({ ...shown, error: undefined, ...next }));
      const delay = pause(next.value);
      if (delay) timer = setTimeout(run, delay, next.value);
    }
    run();
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, inputs);
  return loaded;
}

export function useEvent(target, name, listener) {
  useEffect(() => {
    target.addEventListener(name, listener);
    return () => target.removeEventListener(name, listener);
  });
}

export function useTitle(title) {
  useEffect(() => {
    document.title = title ? `${title} · Surefoot` : "Surefoot";
  }, [title]);
}
