/** The state of the connection, and logging in and out with a token. */
import { connection, hasToken, Problem, request, setToken } from "./api.js";
import { find, setText } from "./dom.js";
import { clearAddress, listen } from "./state.js";

const dialog = find("#login", HTMLDialogElement);
const field = find("input", HTMLInputElement, dialog);
const problem = find(".problem", HTMLElement, dialog);
const button = find("#log-out", HTMLElement);

const WITHDRAWN_ITEM = "geowake-withdrawn";
const LOG_OUT_PATIENCE = 3000;
const otherTabs = new BroadcastChannel(`geowake-log-out ${location.pathname}`);

/** As the page was loaded: a token that is only being tried does not count. */
let isLoggedIn = hasToken();

async function logIn() {
  // A header cannot hold anything else, and neither can a token.
  setToken(field.value.trim().replace(/[^!-~]/g, "?"));
  try {
    await request("map/layers");
    location.reload();
  } catch (failure) {
    if (!(failure instanceof Problem)) throw failure;
    setToken(null);
    setText(problem, failure.status === 401 ? "That token is not valid." : failure.message);
    field.select();
  }
}

/** Puts a useless Basic login in place of any that the browser remembers for this server. */
function endBasicLogin() {
  return new Promise((resolve) => {
    // fetch() takes no login.
    const call = new XMLHttpRequest();
    call.open("POST", "map/log-out", true, "logged-out", "none");
    call.timeout = LOG_OUT_PATIENCE;
    call.addEventListener("loadend", resolve);
    call.send();
  });
}

/** Loading the page again drops all that it was shown, and all that was typed into it. */
async function logOut() {
  if (!isLoggedIn) return;
  isLoggedIn = false;
  document.body.hidden = true;
  setToken(null);
  clearAddress();
  await endBasicLogin();
  location.reload();
}

function askForToken() {
  if (isLoggedIn) {
    sessionStorage.setItem(WITHDRAWN_ITEM, "");
    logOut();
  } else if (!dialog.open) {
    dialog.showModal();
  }
}

if (sessionStorage.getItem(WITHDRAWN_ITEM) !== null)
  setText(problem, "Your token is not valid any more.");
sessionStorage.removeItem(WITHDRAWN_ITEM);

find("form", HTMLFormElement, dialog).addEventListener("submit", (event) => {
  event.preventDefault();
  logIn();
});
dialog.addEventListener("close", () => dialog.showModal());
button.hidden = !isLoggedIn;
button.addEventListener("click", () => {
  otherTabs.postMessage(null);
  logOut();
});
otherTabs.addEventListener("message", logOut);

listen(["connection"], () => {
  find("#lost", HTMLElement).hidden = connection.status !== "lost";
  document.body.classList.toggle("lost", connection.status === "lost");
  if (connection.status === "refused") askForToken();
});
