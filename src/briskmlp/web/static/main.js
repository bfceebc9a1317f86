// Wires the pad and the controls to the server.

import { Pad } from "./pad.js";
import { $, showResult } from "./result.js";

const STATUS_MILLISECONDS = 6000;

const pad = new Pad($("pad"), $("nib"), padChanged);
let labels = [];
let asked = 0; // guesses are numbered, so that a late reply never replaces a newer one
let shown = 0;
let statusTimer;

function say(message) {
  $("status").textContent = message;
  clearTimeout(statusTimer);
  statusTimer = setTimeout(() => ($("status").textContent = ""), STATUS_MILLISECONDS);
}

/** GET, or POST a body. A failure is thrown with words fit to show. */
async function call(path, query = {}, body = undefined) {
  const url = `api/${path}?${new URLSearchParams(query)}`;
  const response = await fetch(url, { method: body ? "POST" : "GET", body }).catch(() => {
    throw new Error("The server does not answer. Is briskmlp draw still running?");
  });
  if (!response.ok) throw new Error(`Refused: ${(await response.json()).error}`);
  return response;
}

async function guess() {
  if (pad.isDrawing && shown < asked) return; // in mid-stroke, one at a time is enough
  const number = ++asked;
  let reply;
  try {
    if (!pad.isEmpty) {
      const response = await call("guess", { centre: $("centre").checked }, pad.picture());
      reply = await response.json();
    }
  } finally {
    if (number > shown) {
      shown = number;
      showResult(labels, reply);
    }
  }
}

function padChanged() {
  $("hint").hidden = !pad.isEmpty;
  $("undo").disabled = !pad.canUndo;
  $("clear").disabled = pad.isEmpty;
  $("photo").hidden = !pad.photo;
  URL.revokeObjectURL($("photo").src);
  if (pad.photo) $("photo").src = URL.createObjectURL(pad.photo);
  guess();
}

/** Try the file first, so that one which is refused leaves the drawing as it was. */
async function openPhoto(photo) {
  if (!photo) return;
  await call("guess", {}, photo);
  pad.restart({ photo });
}

$("erase").onclick = () => {
  pad.erasing = !pad.erasing;
  $("erase").setAttribute("aria-pressed", pad.erasing);
};

$("undo").onclick = () => pad.undo();
$("clear").onclick = () => pad.restart();
$("open").onclick = () => $("file").click();
$("centre").onchange = guess;

$("sample").onclick = async () => {
  const response = await call("sample");
  pad.restart({ sample: await createImageBitmap(await response.blob()) });
};

$("file").onchange = ({ target }) => {
  openPhoto(target.files[0]);
  target.value = "";
};

$("correction").onsubmit = async (event) => {
  event.preventDefault();
  const label = $("label").value;
  const response = await call("corrections", { label }, pad.picture());
  const { folder } = await response.json();
  say(`Saved as “${label}”. To teach the model your hand, add ${folder} to briskmlp train.`);
};

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") openPhoto(event.dataTransfer.files[0]);
  });
}

addEventListener("paste", (event) => openPhoto(event.clipboardData.files[0]));
addEventListener("unhandledrejection", (event) => say(event.reason.message));

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const browsersOwn = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (browsersOwn || event.target === $("label")) return; // there, letters choose a label
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]:not([hidden])")];
  buttons.find((button) => button.getAttribute("aria-keyshortcuts") === key)?.click();
});

const model = await (await call("model")).json();
labels = model.labels;
$("label").append(...labels.map((label) => new Option(label, label)));
$("sample").hidden = !model.hasSamples;
padChanged();
