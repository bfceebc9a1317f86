// The drawing pad. Its picture is a list of steps, replayed, so that undo only drops the last.
// A step is a stroke {points, erasing}, or a fresh start: {}, {sample} or {photo}.
// A photo has its `file`, and `layers`: the picture and, below it, its paper without the ink.

import { png } from "./api.js";

const PEN = 0.045; // widths and places are fractions of the pad's side
const PHOTO_PEN = 0.02;
const ERASER = 0.12;
const KEY_STEP = 0.04;
const EXPORT_SIDE = 280;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  erasing = false;
  #steps = [];
  #undone = [];
  #stroke = null; // the one being drawn
  #pointer = null; // and the id of the pointer that draws it
  #nib = [0.5, 0.2]; // the keyboard's pen
  #canvas;
  #onChange;

  constructor(canvas, nibMarker, onChange) {
    this.#canvas = canvas;
    this.#onChange = onChange;
    this.#listenToPointers();
    this.#listenToKeys(nibMarker);
  }

  get isDrawing() {
    return this.#stroke !== null;
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  get isEmpty() {
    return !this.#visibleSteps().some((step) => step.points || step.sample || step.photo);
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  get hasPhoto() {
    return Boolean(this.#photo);
  }

  /** The left, top, width and height of what is drawn on: all of the pad, or a photo's part. */
  get frame() {
    if (!this.#photo) return [0, 0, 1, 1];
    const shape = (2 * this.#photo.layers.width) / this.#photo.layers.height;
    const [width, height] = shape > 1 ? [1, 1 / shape] : [shape, 1];
    return [(1 - width) / 2, (1 - height) / 2, width, height];
  }

  restart(step = {}) {
    this.erasing = false;
    this.#add(step);
    this.#lift();
  }

  undo() {
    if (this.canUndo) this.#undone.push(this.#steps.pop());
    this.#lift();
  }

  redo() {
    if (this.canRedo) this.#steps.push(this.#undone.pop());
    this.#lift();
  }

  /** What the server gets: an opened file until it is edited, and otherwise a PNG. */
  picture() {
    if (this.#steps.at(-1)?.photo) return this.#photo.file;
    const source = this.frame.map((share) => share * this.#canvas.width);
    const scale = this.#photo ? 1 : EXPORT_SIDE / this.#canvas.width;
    const copy = document.createElement("canvas");
    [copy.width, copy.height] = source.slice(2).map((side) => Math.max(1, scale * side));
    const context = copy.getContext("2d");
    context.fillStyle = "white";
    context.fillRect(0, 0, copy.width, copy.height);
    context.drawImage(this.#canvas, ...source, 0, 0, copy.width, copy.height);
    return png(copy);
  }

  get #photo() {
    return this.#visibleSteps()[0]?.photo;
  }

  #add(step) {
    this.#steps.push(step);
    this.#undone = [];
  }

  #listenToPointers() {
    const canvas = this.#canvas;
    const place = (event) => {
      const { left, top, width, height } = canvas.getBoundingClientRect();
      return [(event.clientX - left) / width, (event.clientY - top) / height];
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      if (this.#pointer !== null) return; // a second finger, or a palm
      this.#pointer = event.pointerId;
      const erasingButton = event.button === 2 || event.button === 5; // right, or a pen's far end
      this.#lower(place(event), this.erasing || erasingButton);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (event.pointerId === this.#pointer) this.#extend(place(event));
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (event.pointerId === this.#pointer) this.#lift();
    };
  }

  #listenToKeys(marker) {
    const showNib = () => {
      marker.style.left = `${100 * this.#nib[0]}%`;
      marker.style.top = `${100 * this.#nib[1]}%`;
    };
    showNib();
    this.#canvas.onkeydown = (event) => {
      const direction = ARROWS[event.key];
      if (!direction && event.key !== " ") return;
      event.preventDefault();
      if (direction) {
        this.#nib = this.#nib.map((at, axis) =>
          Math.min(1, Math.max(0, at + KEY_STEP * direction[axis])),
        );
        showNib();
        if (this.isDrawing) this.#extend(this.#nib);
      } else if (!event.repeat) {
        if (this.isDrawing) this.#lift();
        else this.#lower(this.#nib, this.erasing);
      }
    };
    this.#canvas.onblur = () => this.isDrawing && this.#lift();
  }

  #lower(point, erasing) {
    this.#stroke = { points: [point], erasing };
    this.#add(this.#stroke);
    this.#extend(point);
  }

  #extend(point) {
    this.#stroke.points.push(point);
    this.#redraw();
  }

  #lift() {
    this.#stroke = this.#pointer = null;
    this.#redraw();
  }

  #visibleSteps() {
    const freshStart = this.#steps.findLastIndex((step) => !step.points);
    return this.#steps.slice(Math.max(0, freshStart));
  }

  #redraw() {
    const context = this.#canvas.getContext("2d");
    const side = this.#canvas.width;
    context.reset();
    context.lineCap = context.lineJoin = "round";
    context.imageSmoothingQuality = "high";
    const tools = this.#photo ? this.#layPhoto(context, side) : { pen: "black", width: PEN };
    for (const { sample, points, erasing } of this.#visibleSteps()) {
      if (sample) context.drawImage(sample, 0, 0, side, side);
      if (!points) continue;
      const clears = erasing && !tools.paper;
      context.globalCompositeOperation = clears ? "destination-out" : "source-over";
      context.strokeStyle = (erasing && tools.paper) || tools.pen;
      context.lineWidth = side * (erasing ? ERASER : tools.width);
      context.beginPath();
      context.moveTo(side * points[0][0] + 0.01, side * points[0][1]); // so that a tap leaves a dot
      for (const [x, y] of points) context.lineTo(side * x, side * y);
      context.stroke();
    }
    this.#onChange();
  }

  /** Draw the photo, keep strokes within it, and give the pen and the eraser that suit it. */
  #layPhoto(context, side) {
    const photo = this.#photo;
    const { width, height } = photo.layers;
    const place = this.frame.map((share) => Math.round(share * side));
    context.drawImage(photo.layers, 0, 0, width, height / 2, ...place);
    context.rect(...place);
    context.clip();
    if (!photo.tools) {
      const paper = new OffscreenCanvas(side, side).getContext("2d");
      paper.drawImage(photo.layers, 0, height / 2, width, height / 2, ...place);
      const isDark = paper.getImageData(side / 2, side / 2, 1, 1).data[1] < 90;
      const pattern = context.createPattern(paper.canvas, "no-repeat");
      photo.tools = { pen: isDark ? "white" : "black", width: PHOTO_PEN, paper: pattern };
    }
    return photo.tools;
  }
}
