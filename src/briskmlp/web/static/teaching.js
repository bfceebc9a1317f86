// Choosing a label, saving a drawing under it, and retraining.

import { ask } from "./api.js";
import { $, explaining, say } from "./status.js";

const POLL_MILLISECONDS = 150;
const NOTE = "teaching-note";

export class Teaching {
  #model = { labels: [], bothCases: [] };
  #saves = []; // {body, label, previous}, latest last
  #onModel;
  #timer;

  /** `picture` gives what to save, and `onModel` is called whenever the server has another model. */
  constructor(picture, onModel) {
    this.#onModel = onModel;
    $("correction").onsubmit = explaining(NOTE, (event) => {
      event.preventDefault();
      return this.#save(picture(), $("label").value);
    });
    $("unsave").onclick = explaining(NOTE, () => this.#unsave());
    $("retrain").onclick = explaining(NOTE, async () => {
      const model = await ask("retrain", { method: "POST" });
      this.#model.progress = 0; // so that a retraining which is over already is still announced
      this.#update(model);
    });
    $("label").onkeydown = (event) => this.#type(event);
  }

  get modelId() {
    return this.#model.id;
  }

  async refresh() {
    this.#update(await ask("model"));
  }

  /** For a new drawing, which must not be filed under the last one's label, nor seem to be saved. */
  reset() {
    $("label").value = "";
    say(NOTE);
  }

  #update(model) {
    const old = this.#model;
    this.#model = model;
    const isTraining = model.progress !== null;
    $("progress").hidden = !isTraining;
    $("progress").value = model.progress ?? 0;
    $("retrain").disabled = isTraining || !model.drawings;
    $("saved").textContent = `${model.drawings} drawing${model.drawings === 1 ? "" : "s"} saved`;
    $("saved").hidden = isTraining;
    $("unsave").disabled = !this.#saves.length;
    clearTimeout(this.#timer);
    if (isTraining) {
      say(NOTE, "Retraining…");
      this.#timer = setTimeout(explaining(NOTE, () => this.refresh()), POLL_MILLISECONDS);
    } else if (typeof old.progress === "number") {
      const done = `Now using the retrained model, which is kept as ${model.savedAs}`;
      say(NOTE, model.failure ?? done, Boolean(model.failure));
    }
    if (model.id === old.id) return;
    const option = (label) =>
      new Option(model.bothCases.includes(label) ? `${label} or ${otherCase(label)}` : label, label);
    $("label").replaceChildren(new Option("choose", ""), ...model.labels.map(option));
    this.#onModel(model);
  }

  async #save(body, label) {
    const { previous, folder } = await ask("corrections", { query: { label }, body });
    if (previous !== label) this.#saves.push({ body, label, previous });
    const isMove = previous !== null && previous !== label;
    const what = isMove ? `Moved from “${previous}” to “${label}”` : `Saved as “${label}”`;
    await this.refresh();
    say(NOTE, `${what}, in ${folder}`);
  }

  async #unsave() {
    const save = this.#saves.pop();
    if (!save) return;
    const { body, label, previous } = save;
    const how = previous === null ? { method: "DELETE" } : { query: { label: previous } };
    await ask("corrections", { body, ...how });
    await this.refresh();
    say(NOTE, previous === null ? `Removed from “${label}”` : `Moved back to “${previous}”`);
  }

  /** A menu's own search ignores case, and would take b for B. */
  #type(event) {
    const { labels, bothCases } = this.#model;
    const label = labels.includes(event.key) ? event.key : otherCase(event.key);
    if (event.key.length !== 1 || event.ctrlKey || event.metaKey || !labels.includes(label)) return;
    if (label !== event.key && !bothCases.includes(label)) return;
    event.preventDefault();
    $("label").value = label;
    say(NOTE, label === event.key ? "" : `This model files ${event.key} under ${label}`);
  }
}

function otherCase(letter) {
  return letter === letter.toUpperCase() ? letter.toLowerCase() : letter.toUpperCase();
}
