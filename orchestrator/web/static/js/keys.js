// Single-key shortcuts, which give way to typing and to dialogs.
import { useLayoutEffect, useRef } from "./preact.js";

const TYPING = "textarea, select, input:not([type=range], [type=checkbox])";
const TYPING_PAUSE_MS = 1500;

// A live update may take a field away in mid-sentence. The rest of the sentence is no string of shortcuts.
let typing = null;
addEventListener("pointerdown", () => (typing = null));
addEventListener(
  "keydown",
  ({ key, target, timeStamp }) => {
    const orphaned = typing && !typing.field.isConnected && timeStamp - typing.at < TYPING_PAUSE_MS;
    const field = target.matches?.(TYPING) ? target : orphaned && typing.field;
    typing = field && !["Enter", "Escape", "Tab"].includes(key) ? { field, at: timeStamp } : null;
  },
  { capture: true },
);

/** `handlers` is by `KeyboardEvent.key`, with "Shift+" before a named key. */
export function useKeys(handlers) {
  const current = useRef();
  current.current = handlers;
  useLayoutEffect(() => {
    const pressed = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
      if (typing || event.target.matches?.(TYPING) || document.querySelector("dialog[open]")) return;
      const handler = current.current[event.shiftKey && event.key.length > 1 ? `Shift+${event.key}` : event.key];
      if (handler && handler(event) !== false) event.preventDefault();
    };
    addEventListener("keydown", pressed);
    return () => removeEventListener("keydown", pressed);
  }, []);
}

/** For a form's `onKeyDown`. */
export function submitOnControlEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.currentTarget.requestSubmit();
}
