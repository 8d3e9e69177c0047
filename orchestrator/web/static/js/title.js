import { useEffect } from "./preact.js";

/** The count shows in a tab that is not in front. */
export function useTitle(text, needs = 0) {
  useEffect(() => {
    document.title = `${needs ? `(${needs}) ` : ""}${text} · Helix`;
    return () => (document.title = "Helix");
  }, [text, needs]);
}
