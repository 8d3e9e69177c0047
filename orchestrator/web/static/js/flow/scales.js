// Round numbers and times for the axes of a chart.

const MINUTE = 60;
const HOUR = 3600;
const DAY = 86400;
const DURATIONS = [1, 2, 5, 10, 15, 30]
  .flatMap((n) => [n, n * MINUTE])
  .concat([1, 2, 3, 6, 12].map((n) => n * HOUR))
  .concat([1, 2, 4, 7, 14, 28, 91, 364].map((n) => n * DAY))
  .sort((a, b) => a - b);
export const UNITS = [[DAY, "day"], [HOUR, "hour"], [MINUTE, "minute"], [1, "second"]];
const MOST_TICKS = 4;

const upTo = (most, step) => Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, n) => n * step);

export function numberTicks(most, smallest = 1) {
  const rough = Math.max(most / MOST_TICKS, smallest);
  const power = 10 ** Math.floor(Math.log10(rough));
  return upTo(most, [1, 2, 5, 10].map((n) => n * power).find((step) => step >= rough));
}

const durationStep = (rough) => DURATIONS.find((step) => step >= rough) ?? Math.ceil(rough / DAY) * DAY;

export const durationTicks = (most) => upTo(most, durationStep(most / MOST_TICKS));

export function roundDuration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds % size === 0);
  return seconds ? `${seconds / size}${unit[0]}` : "0";
}

export const dayName = (at, timeZone) =>
  new Date(at).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone });

export const clockTime = (at, withSeconds) =>
  new Date(at).toLocaleTimeString(undefined, {
    hour: "2-digit",
    minute: "2-digit",
    second: withSeconds ? "2-digit" : undefined,
    hourCycle: "h23",
  });

// On round times of the reader's own zone.
export function timeTicks(from, to, width) {
  const step = durationStep((to - from) / 1000 / Math.max(Math.floor(width / 80), 2)) * 1000;
  const zone = new Date(to).getTimezoneOffset() * MINUTE * 1000;
  const ticks = [];
  for (let at = Math.ceil((from - zone) / step) * step + zone; at <= to; at += step) {
    const isDay = (at - zone) % (DAY * 1000) === 0;
    // Noon keeps the date right across a change of the clocks.
    ticks.push({ at, label: isDay ? dayName(at + DAY * 500) : clockTime(at, step < MINUTE * 1000) });
  }
  return ticks;
}
