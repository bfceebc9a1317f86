// Showing a guess. Labels come from the model's file, so they are only ever set as text.

import { $ } from "./status.js";

const MANY_CLASSES = 12;
const BLANK = { ranking: [], pixels: [[0]], characters: [] };

/** The server's reply. Of several characters one is chosen, whose ranking and pixels are shown. */
export class Result {
  labels = [];
  #reply = BLANK;
  #chosen = BLANK; // one of the reply's characters, or the reply itself: the picture as one
  #onChoice;
  #whole = $("whole");

  constructor(onChoice) {
    this.#onChoice = onChoice;
    this.#whole.onclick = () => this.#choose(this.#reply);
  }

  /** The chosen character's pixels as a canvas, unless the whole picture is meant. */
  get part() {
    return this.#chosen === this.#reply ? null : $("seen");
  }

  show(reply = BLANK) {
    this.#reply = reply;
    const chance = ({ ranking }) => ranking[0].probability;
    const [leastSure] = reply.characters.toSorted((a, b) => chance(a) - chance(b));
    this.#chosen = reply.characters.length > 1 ? leastSure : reply;
    $("boxes").replaceChildren(...reply.characters.map(box));
    const several = reply.characters.length > 1 ? reply.characters : [];
    $("choices").hidden = !several.length;
    $("choices").replaceChildren(...several.map((each) => this.#chip(each)), this.#whole);
    this.#render();
  }

  #chip(character) {
    const chip = document.createElement("button");
    chip.textContent = character.ranking[0].label;
    chip.classList.toggle("unsure", !character.sure);
    chip.onclick = () => this.#choose(character);
    return chip;
  }

  #choose(character) {
    this.#chosen = character;
    this.#render();
    this.#onChoice();
  }

  #render() {
    const { characters, text } = this.#reply;
    const { ranking, pixels } = this.#chosen;
    const [best] = ranking;
    const guess = this.part ? text : (best?.label ?? "");
    const isUnsure = best && !(this.part ? characters : [this.#chosen]).every(({ sure }) => sure);
    $("guess").textContent = guess;
    $("guess").classList.toggle("word", guess.length > 3);
    $("guess").classList.toggle("unsure", Boolean(isUnsure));
    $("confidence").textContent = best && !this.part ? percent(best.probability) : "";
    $("subject").textContent = this.part ? "The marked one is" : "Wrong? It is";
    $("doubt").textContent = isUnsure ? "Unsure" : "";
    const index = characters.indexOf(this.#chosen);
    [...$("boxes").children].forEach((each, i) => each.classList.toggle("chosen", i === index));
    [...$("choices").children].forEach((chip, i) =>
      chip.setAttribute("aria-pressed", this.part ? i === index : chip === this.#whole),
    );
    $("ranking").classList.toggle("many", this.labels.length > MANY_CLASSES);
    const rows = best ? ranking : this.labels.map((label) => ({ label }));
    $("ranking").replaceChildren(...rows.map(row));
    $("save").disabled = !best;
    showPixels(pixels);
  }
}

function box({ box: [left, top, right, bottom], ranking, sure }) {
  const frame = document.createElement("span");
  frame.className = sure ? "box" : "box unsure";
  frame.style.inset = [top, 1 - right, 1 - bottom, left].map((at) => `${100 * at}%`).join(" ");
  frame.appendChild(document.createElement("span")).textContent = ranking[0].label;
  return frame;
}

function row({ label, probability }) {
  const item = $("row").content.firstElementChild.cloneNode(true);
  const [name, bar, share] = item.children;
  name.textContent = label;
  bar.style.setProperty("--share", `${100 * (probability ?? 0)}%`);
  share.textContent = probability === undefined ? "–" : percent(probability);
  item.onclick = () => ($("label").value = label);
  return item;
}

function percent(probability) {
  return `${(100 * probability).toFixed(1)}%`;
}

/** A pixel is a grey level, or red, green and blue. */
function showPixels(rows) {
  const canvas = Object.assign($("seen"), { width: rows[0].length, height: rows.length });
  const rgba = rows.flat().flatMap((p) => (p.length ? [...p, 255] : [p, p, p, 255]));
  const image = new ImageData(Uint8ClampedArray.from(rgba), canvas.width);
  canvas.getContext("2d").putImageData(image, 0, 0);
}
