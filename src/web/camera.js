/** The map itself: which plane it shows, and where it looks. */
import { baseLayers } from "./basemap.js";
import { find, isCramped, isPhone, setText, wantsStillness } from "./dom.js";
import { catalog, layers, shownLayers } from "./layers.js";
import { ol } from "./openlayers.js";
import { floor, WIDEST_RESOLUTION, world, wrap } from "./plane.js";
import { Scene } from "./scene.js";
import { announce, listen, state } from "./state.js";

const ANIMATION = 350;

export const mapElement = find("#map", HTMLElement);
export const scene = new Scene();
const background = new ol.layer.Group();

export const map = new ol.Map({
  target: mapElement,
  layers: [background, scene.layer],
  controls: [new ol.control.ScaleLine({ target: find("#scale", HTMLElement) })],
  interactions: ol.interaction.defaults.defaults({
    altShiftDragRotate: false,
    pinchRotate: false,
    keyboard: false,
  }),
});

/** Until the user or the first features have chosen a view, the next features may. */
let isUnaimed = !state.place;
let hasPlane = false;
let drawnBackground = "";

/** @type {import("./plane.js").Canvas | null} */
let settled = null;

/** The screen as it was when the map last came to rest. */
export const settledScreen = () => settled;

/** The view goes past the poles, so that the whole world can be seen, clear of the timeline. */
function reachOfView() {
  const worlds = Math.max(innerHeight / innerWidth, innerHeight / Math.max(innerHeight - 260, 200));
  const north = (worlds * world.girth) / 2;
  return [-Infinity, -north, Infinity, north];
}

/** @param {import("./plane.js").Plane} plane */
function usePlane(plane) {
  if (!catalog.background || (hasPlane && plane === scene.plane)) return;
  if (hasPlane) [state.place, isUnaimed] = [null, true];
  [hasPlane, scene.plane, settled] = [true, plane, null];
  state.isIndoors = plane === floor;
  const [x, y, zoom] = state.place ?? [0, plane === world ? 20 : 0, plane === world ? 2 : 21];
  map.setView(
    new ol.View({
      projection: plane.projection,
      center: plane.project([x, y]),
      zoom,
      maxResolution: WIDEST_RESOLUTION,
      maxZoom: 28,
      enableRotation: false,
      extent: plane === world ? reachOfView() : undefined,
      multiWorld: true,
    }),
  );
  const { floorPlan } = catalog.background;
  if (plane === floor && floorPlan && isUnaimed) fit([floorPlan], 0);
  // OpenLayers tells of the first view only after a second frame, which a bare floor never causes.
  map.once("postrender", () => map.render());
}

/** The background comes and goes with the right to read a type. */
function useBackground() {
  if (!catalog.background) return;
  const { credit, tiles, floorPlan } = catalog.background;
  const wanted = JSON.stringify([scene.plane === world, credit, tiles, floorPlan]);
  if (wanted === drawnBackground) return;
  drawnBackground = wanted;
  background.setLayers(new ol.Collection(baseLayers(scene.plane, catalog.background)));
  setText(find("#credit", HTMLElement), scene.plane === world && tiles ? credit : "");
}

/**
 * @param {number[][]} boxes
 * @param {number} duration
 */
function fit(boxes, duration) {
  const { project } = scene.plane;
  const spans = boxes.map(([west, , east]) => [west, east < west ? east + 360 : east]);
  const middles = spans.map(([west, east]) => (west + east) / 2);
  const corners = boxes.flatMap(([, south, , north], i) => {
    // Layers on either side of the antimeridian are neighbours.
    const turn = scene.plane === world ? 360 * Math.round((middles[0] - middles[i]) / 360) : 0;
    return [project([spans[i][0] + turn, south]), project([spans[i][1] + turn, north])];
  });
  const extent = ol.extent.boundingExtent(corners);
  const isPoint = !ol.extent.getWidth(extent) && !ol.extent.getHeight(extent);
  isUnaimed = false;
  map.getView().fit(extent, {
    padding: isPhone() ? [80, 30, 170, 30] : isCramped() ? [30, 30, 130, 30] : [40, 70, 150, 360],
    maxZoom: isPoint ? (scene.plane === world ? 10 : 21) : scene.plane === world ? 18 : 25,
    duration: wantsStillness() ? 0 : duration,
  });
}

/**
 * @param {import("./layer.js").Layer[]} chosen
 * @param {boolean} onlyIfUnaimed
 */
export async function zoomTo(chosen, onlyIfUnaimed = false) {
  // A layer's row tells of its failures.
  const all = await Promise.all(chosen.map((layer) => layer.fetchBounds().catch(() => null)));
  const boxes = all.filter((box) => box !== null);
  if (boxes.length && chosen[0].plane === scene.plane && (isUnaimed || !onlyIfUnaimed))
    fit(boxes, onlyIfUnaimed ? 0 : ANIMATION);
}

/** @param {{center?: number[], zoom?: number}} target */
export function glideTo(target) {
  isUnaimed = false;
  map.getView().animate({ ...target, duration: wantsStillness() ? 0 : ANIMATION / 2 });
}

/**
 * @param {number} levels
 * @param {number[]} [center]
 */
export function zoomBy(levels, center) {
  glideTo({ zoom: Number(map.getView().getZoom()) + levels, center });
}

/**
 * @param {number} across Pixels.
 * @param {number} down
 */
export function panBy(across, down) {
  const view = map.getView();
  const resolution = Number(view.getResolution());
  isUnaimed = false;
  view.adjustCenter([across * resolution, -down * resolution]);
}

function aim() {
  const shown = shownLayers();
  if (!isUnaimed || !shown.every(({ summary }) => summary)) return;
  const filled = shown.filter(({ summary }) => summary?.total);
  const moving = filled.filter(({ isFence, isEvents }) => !isFence && !isEvents);
  if (filled.length) zoomTo(moving.length ? moving : filled, true);
}

map.on("pointerdrag", () => void (isUnaimed = false));
map.on("moveend", () => {
  const view = map.getView();
  if (!hasPlane) return;
  settled = scene.screen;
  const [x, y] = scene.plane.unproject(view.getCenter() ?? [0, 0]);
  const digits = scene.plane === world ? 6 : 3;
  const centre = [scene.plane === world ? wrap(x) : x, y].map((n) => Number(n.toFixed(digits)));
  if (!isUnaimed) state.place = [...centre, Number(view.getZoom()?.toFixed(2))];
  announce("view");
});

listen(["layers"], () => {
  const hasOnlyPlan = !layers.size && catalog.background?.floorPlan;
  usePlane(shownLayers()[0]?.plane ?? (hasOnlyPlan ? floor : scene.plane));
  useBackground();
  aim();
});
listen(["summary"], aim);
find("#zoom-in", HTMLElement).addEventListener("click", () => zoomBy(1));
find("#zoom-out", HTMLElement).addEventListener("click", () => zoomBy(-1));
