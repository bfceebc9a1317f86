// The one line of messages, which appears beside whatever it is about.

import { Refusal } from "./api.js";

export const $ = (id) => document.getElementById(id);

const line = $("status");

/** Show a message in a place: "pad-note" or "teaching-note". Without one, clear it. */
export function say(place, message = "", isRefusal = false) {
  if (!message && line.parentElement !== $(place)) return;
  if (line.parentElement !== $(place)) $(place).append(line);
  line.textContent = message;
  line.classList.toggle("refusal", isRefusal);
  if (message) line.scrollIntoView({ block: "nearest" });
}

/** An event handler that says in that place why it was refused. */
export function explaining(place, handler) {
  return async (...parameters) => {
    try {
      await handler(...parameters);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      say(place, error.message, true);
    }
  };
}
