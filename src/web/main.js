/** Starts the page. Each module sets up its own part, and they meet in state.js. */
import "./session.js";
import "./basis.js";
import "./events.js";
import "./keyboard.js";
import { settledScreen } from "./camera.js";
import { find, isCramped } from "./dom.js";
import { followLayers } from "./layers.js";
import { slices } from "./timeline.js";

for (const card of ["#panel", "#events"]) find(card, HTMLDetailsElement).open = !isCramped();
followLayers({ screen: settledScreen, slices });
