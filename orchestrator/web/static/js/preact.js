// The one place that names the vendored libraries.
import { h } from "../vendor/preact.js";
import htm from "../vendor/htm.js";

export { Component, h, render } from "../vendor/preact.js";
export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export const html = htm.bind(h);
