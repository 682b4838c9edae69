// A test's calls, with a lane for each statement. An N+1 loop is a comb under its parent.

/** @import { Share, Step, Timeline } from "./data" */
import { button, h, having, keyStop, linkTo } from "./dom.js";
import { count, counted, duration, indexBy, largest, sum } from "./numbers.js";
import { sqlLine } from "./sql.js";
import { pagedList } from "./widgets.js";

/** A test with fewer calls does not fill the width, so that a call is a tick and not a slab. */
const FEWEST_SLOTS = 30;
const STRIP_CELLS = 48;

/**
 * @typedef {object} Legend
 * @property {(share: Share) => string} statement
 * @property {(share: Share) => string | undefined} tone
 */

/**
 * Each step's place as parts of the whole width: by the order of the calls, or by the clock.
 * @param {Step[]} steps
 * @param {boolean} byClock
 */
function placed(steps, byClock) {
  const [calls, end] = [sum(steps, (step) => step[4]), largest(steps, ([, start, length]) => start + length)];
  const slots = Math.max(calls, FEWEST_SLOTS);
  let before = 0;
  const ticks = steps.map(([lane, start, length, busy, calls]) => {
    const [left, width] = byClock ? [start / (end || 1), length / (end || 1)] : [before / slots, calls / slots];
    before += calls;
    const title = `${counted(calls, "call")} at ${duration(start / 1000)}, taking ${duration(busy / 1000)}`;
    return { lane, left, width, title };
  });
  return { ticks, extent: byClock ? duration(end / 1000) : counted(calls, "call") };
}

/**
 * @param {Timeline} timeline
 * @param {Legend} legend
 * @param {object} [options]
 * @param {(share: Share) => boolean} [options.only]
 * @param {boolean} [options.byClock]
 */
export function lanes(timeline, legend, { only = () => true, byClock = false } = {}) {
  const { ticks, extent } = placed(timeline.steps, byClock);
  const byLane = indexBy(ticks, ({ lane }) => [timeline.statements[lane].fingerprint]);
  const lane = (/** @type {Share} */ share) => {
    const marks = (byLane.get(share.fingerprint) ?? []).map(({ left, width, title }) =>
      having(h("i"), { title, style: `left: ${100 * left}%; width: calc(${100 * width}% - ${byClock ? 0 : 3}px)` }),
    );
    return h(
      `div.lane.${legend.tone(share) ?? "plain"}`,
      keyStop(linkTo("statement", share.fingerprint, sqlLine(legend.statement(share)))),
      h("div.ticks", marks),
      h("span.number", `×${count(share.calls)}`),
    );
  };
  return { extent, element: h("div.timeline", pagedList(timeline.statements.filter(only), lane)) };
}

/**
 * @param {Timeline} timeline
 * @param {Legend} legend
 */
export function timelinePanel(timeline, legend) {
  if (timeline.steps.length === 0) return null;
  const [body, caption] = [h("div"), h("span.soft")];
  const draw = (/** @type {boolean} */ byClock) => {
    const { element, extent } = lanes(timeline, legend, { byClock });
    body.replaceChildren(element);
    caption.textContent = `${extent}, from left to right`;
    for (const [at, mode] of modes.entries()) mode.ariaPressed = String(at === Number(byClock));
  };
  const modes = ["In order", "By the clock"].map((label, at) => button("button.chip", label, () => draw(at === 1)));
  draw(false);
  return h("section.card", h("header", h("h2", "Timeline"), caption, h("div.chips", modes)), body);
}

/**
 * The whole test in one row, for a list.
 * @param {Timeline} timeline
 * @param {Legend} legend
 */
export function strip(timeline, legend) {
  const calls = sum(timeline.steps, (step) => step[4]);
  const tones = timeline.statements.map(legend.tone);
  /** @type {(string | undefined)[]} */
  const cells = Array(Math.min(calls, STRIP_CELLS)).fill(undefined);
  let before = 0;
  for (const [lane, , , , folded] of timeline.steps) {
    const [from, to] = [before, before + folded].map((call) => (call * cells.length) / calls);
    if (tones[lane]) cells.fill(tones[lane], Math.floor(from), Math.ceil(to));
    before += folded;
  }
  return having(
    h(
      "div.strip",
      cells.map((tone) => h(`i.${tone ?? "plain"}`)),
    ),
    { "aria-hidden": true },
  );
}
