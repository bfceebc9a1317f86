// Showing a guess. Labels come from the model's file, so they are only ever set as text.

const MANY_CLASSES = 12;

export const $ = (id) => document.getElementById(id);

/** Show the server's reply; with no ranking, list the labels without a guess. */
export function showResult(labels, { ranking = [], pixels = [[0]] } = {}) {
  const [best] = ranking;
  $("guess").textContent = best?.label ?? "";
  $("guess").classList.toggle("word", best?.label.length > 2);
  $("confidence").textContent = best ? percent(best.probability) : "";
  $("ranking").classList.toggle("many", labels.length > MANY_CLASSES);
  $("ranking").replaceChildren(...(best ? ranking : labels.map((label) => ({ label }))).map(row));
  $("save").disabled = !best;
  showPixels(pixels);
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

function showPixels(rows) {
  const canvas = Object.assign($("seen"), { width: rows[0].length, height: rows.length });
  const rgba = Uint8ClampedArray.from(rows.flat().flatMap((grey) => [grey, grey, grey, 255]));
  canvas.getContext("2d").putImageData(new ImageData(rgba, canvas.width), 0, 0);
}
