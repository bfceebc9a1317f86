// Wires the pad and the controls to the server.

import { Refusal, ask, call, png } from "./api.js";
import { Pad } from "./pad.js";
import { Result } from "./result.js";
import { $, explaining, say } from "./status.js";
import { Teaching } from "./teaching.js";

const NOTE = "pad-note";

const pad = new Pad($("pad"), $("nib"), padChanged);
const result = new Result(() => teaching.reset());
const teaching = new Teaching(() => (result.part ? png(result.part) : pad.picture()), modelChanged);
let asked = 0; // guesses are numbered, so that a late reply never replaces a newer one
let shown = 0;
let waiting = 0;

const guess = explaining(NOTE, async () => {
  if (pad.isDrawing && shown < asked) return; // in mid-stroke, one at a time is enough
  const number = ++asked;
  let reply;
  $("result").ariaBusy = ++waiting > 0;
  try {
    const query = { centre: $("centre").checked };
    if (!pad.isEmpty) reply = await ask("guess", { query, body: pad.picture() });
    if (reply && reply.model !== teaching.modelId) await teaching.refresh();
  } finally {
    if (number > shown) {
      shown = number;
      result.show(reply);
    }
    $("result").ariaBusy = --waiting > 0;
  }
});

function modelChanged({ labels, hasSamples }) {
  result.labels = labels;
  $("sample").hidden = !hasSamples;
  guess();
}

function padChanged() {
  const [left, top, width, height] = pad.frame;
  $("boxes").style.inset = [top, 1 - left - width, 1 - top - height, left]
    .map((at) => `${100 * at}%`)
    .join(" ");
  $("pad").classList.toggle("photo", pad.hasPhoto);
  $("hint").hidden = !pad.isEmpty;
  $("undo").disabled = !pad.canUndo;
  $("redo").disabled = !pad.canRedo;
  $("clear").disabled = pad.isEmpty;
  $("erase").ariaPressed = pad.erasing;
  say(NOTE);
  teaching.reset();
  guess();
}

/** The server opens the file, so that one which it refuses leaves the drawing as it was. */
const openPhoto = explaining(NOTE, async (file, isFolder = false) => {
  if (!file) return;
  try {
    const isReadable = await file.slice(0, 1).arrayBuffer().catch(() => false);
    if (isFolder || !isReadable) throw new Refusal("it is a folder, or unreadable. Drop one picture");
    const layers = await (await call("picture", { body: file })).blob();
    pad.restart({ photo: { file, layers: await createImageBitmap(layers) } });
  } catch (error) {
    error.message = `${file.name}: ${error.message}`;
    throw error;
  }
});

$("erase").onclick = () => ($("erase").ariaPressed = pad.erasing = !pad.erasing);
$("undo").onclick = () => pad.undo();
$("redo").onclick = () => pad.redo();
$("clear").onclick = () => pad.restart();
$("open").onclick = () => $("file").click();
$("centre").onchange = guess;

$("sample").onclick = explaining(NOTE, async () => {
  const response = await call("sample");
  pad.restart({ sample: await createImageBitmap(await response.blob()) });
});

$("file").onchange = ({ target }) => {
  openPhoto(target.files[0]);
  target.value = "";
};

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type !== "drop") return;
    const { files, items } = event.dataTransfer;
    openPhoto(files[0], items[0]?.webkitGetAsEntry()?.isDirectory);
  });
}

addEventListener("paste", (event) => openPhoto(event.clipboardData.files[0]));

addEventListener("keydown", (event) => {
  let key = event.key.toLowerCase();
  if (key === "z" && event.shiftKey) key = "y";
  const browsersOwn = event.altKey || ((event.ctrlKey || event.metaKey) && !"zy".includes(key));
  if (browsersOwn || event.target === $("label")) return; // there, letters choose a label
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]:not([hidden])")];
  const button = buttons.find((each) => each.getAttribute("aria-keyshortcuts") === key);
  if (button) event.preventDefault();
  button?.click();
});

// While this tab was not looked at, the server may have been started again with another model.
const refresh = explaining(NOTE, () => teaching.refresh());
addEventListener("focus", refresh);
padChanged();
await refresh();
