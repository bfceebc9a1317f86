// The drawing pad. Its picture is a list of steps, replayed, so that undo only drops the last.
// A step is a stroke {points, erasing}, or a fresh start: {}, {sample} or {photo}.

const PEN = 0.055; // widths and places are fractions of the pad's side
const ERASER = 0.12;
const KEY_STEP = 0.04;
const EXPORT_SIDE = 280;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pad {
  erasing = false;
  #steps = [];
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

  /** The opened file, until it is drawn over. */
  get photo() {
    return this.#steps.at(-1)?.photo;
  }

  restart(step = {}) {
    this.#steps.push(step);
    this.#lift();
  }

  undo() {
    this.#steps.pop();
    this.#lift();
  }

  /** What the server gets: an opened file as it is, or a PNG of the ink on white. */
  picture() {
    if (this.photo) return this.photo;
    const copy = document.createElement("canvas");
    copy.width = copy.height = EXPORT_SIDE;
    const context = copy.getContext("2d");
    context.fillStyle = "white";
    context.fillRect(0, 0, EXPORT_SIDE, EXPORT_SIDE);
    context.drawImage(this.#canvas, 0, 0, EXPORT_SIDE, EXPORT_SIDE);
    // Not toBlob, which waits for the browser to be idle, sometimes for seconds.
    return Uint8Array.from(atob(copy.toDataURL().split(",")[1]), (byte) => byte.charCodeAt(0));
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
    this.#steps.push(this.#stroke);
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
    for (const { sample, points, erasing } of this.#visibleSteps()) {
      if (sample) context.drawImage(sample, 0, 0, side, side);
      if (!points) continue;
      context.globalCompositeOperation = erasing ? "destination-out" : "source-over";
      context.lineWidth = side * (erasing ? ERASER : PEN);
      context.beginPath();
      context.moveTo(side * points[0][0] + 0.01, side * points[0][1]); // so that a tap leaves a dot
      for (const [x, y] of points) context.lineTo(side * x, side * y);
      context.stroke();
    }
    this.#onChange();
  }
}
