/** Says what the map may lack, for as long as the server says so of its answers. */
import { find, make } from "./dom.js";
import { formatTime } from "./format.js";
import { shownLayers } from "./layers.js";
import { selection } from "./selection.js";
import { listen } from "./state.js";

/** @typedef {import("./layer.js").Layer} Layer */

const card = find("#basis", HTMLElement);
let told = "";

/** @param {string} time */
const inUtc = (time) => `${formatTime(Date.parse(time))} UTC`;

/** @param {Layer} layer */
function sentencesOf(layer) {
  const { isPartial, asOf, eventsFrom, partitions } = layer.positionFeed.basis;
  const pasts = [layer.wakeFeed, ...(layer === selection.layer ? [selection.wakeFeed] : [])];
  const hasGaps = pasts.some(({ feed }) => feed.basis.isPartial);
  const thinnedBefore = [layer.positionFeed, ...pasts.map(({ feed }) => feed)]
    .map(({ basis }) => basis.thinnedBefore)
    .find(Boolean);
  return [
    asOf && `Not up to date. Changes after ${inUtc(asOf)} may be missing.`,
    isPartial && "Some records were lost, so features may be missing or out of place.",
    !isPartial && hasGaps && "Some records were lost, so wakes and trails may have gaps.",
    thinnedBefore &&
      `The past is thinned. Only some reports before ${inUtc(thinnedBefore)} are kept.`,
    eventsFrom && "Only the newest events are shown. Go back in time to see older ones.",
    partitions && `This server has only some of the features: those of partitions ${partitions}.`,
  ].filter((sentence) => typeof sentence === "string");
}

function render() {
  const shown = shownLayers();
  /** @type {Map<string, string[]>} The layers that each sentence is true of. */
  const names = new Map();
  for (const layer of shown)
    for (const sentence of sentencesOf(layer))
      names.set(sentence, [...(names.get(sentence) ?? []), layer.name]);
  const isStale = shown.some(({ positionFeed }) => positionFeed.basis.asOf);
  document.body.classList.toggle("stale", isStale);
  // A screen reader would read it all again.
  if (JSON.stringify([...names]) === told) return;
  told = JSON.stringify([...names]);
  card.hidden = !names.size;
  card.replaceChildren(
    ...[...names].map(([text, of]) => make("p", "", make("b", "", `${of.join(", ")}: `), text)),
  );
}

listen(["basis", "layers", "selection"], render);
