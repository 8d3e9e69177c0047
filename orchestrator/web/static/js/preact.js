// The one place that names the vendored libraries.
import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { Component, h, render } from "../vendor/preact.js";

export { Component, h, render, useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState };
export const html = htm.bind(h);
