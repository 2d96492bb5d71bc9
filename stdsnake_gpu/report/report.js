"use strict";

const { solid, readout } = JSON.parse(document.getElementById("data").textContent);
const chart = document.getElementById("chart");
const canvas = document.getElementById("solid");

/** Shows the values of the frame under the pointer. */
function followPointer() {
  const cursor = document.getElementById("cursor");
  const output = document.getElementById("readout");
  chart.addEventListener("pointermove", (event) => {
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const gaps = readout.x.map((place) => Math.abs(place - x));
    const nearest = gaps.indexOf(Math.min(...gaps));
    const values = readout.series
      .filter(([, , own]) => own[nearest] !== null)
      .map(([name, unit, own]) => `${name} ${own[nearest].toFixed(unit === "mm²" ? 2 : 0)} ${unit}`);
    output.textContent = [`${readout.word} ${readout.frames[nearest]}`, ...values].join(" · ");
    cursor.setAttribute("transform", `translate(${readout.x[nearest]})`);
    cursor.setAttribute("visibility", "visible");
  });
  chart.addEventListener("pointerleave", () => {
    output.textContent = "";
    cursor.setAttribute("visibility", "hidden");
  });
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const unit = (a) => a.map((value) => value / (Math.hypot(...a) || 1));

/** A tube's faces with their outward normals, which span the neighbours so that shading is smooth. */
function facesOf(tube) {
  const count = tube.rings[0].length / 2;
  const last = tube.rings.length - 1;
  const sign = tube.z[last] < tube.z[0] ? -1 : 1;
  const colour = [1, 3, 5].map((start) => parseInt(tube.colour.slice(start, start + 2), 16));
  const at = (ring, point) => {
    const [i, j] = [Math.min(Math.max(ring, 0), last), 2 * ((point + count) % count)];
    return [tube.rings[i][j], tube.rings[i][j + 1], tube.z[i]];
  };
  const face = (corners, normal) => ({ corners, normal: unit(normal).map((v) => v * sign), colour, clear: tube.clear });
  const faces = [];
  for (let i = 0; i < last; i++) {
    for (let j = 0; j < count; j++) {
      const normal = cross(minus(at(i, j + 2), at(i, j - 1)), minus(at(i + 2, j), at(i - 1, j)));
      faces.push(face([at(i, j), at(i, j + 1), at(i + 1, j + 1), at(i + 1, j)], normal));
    }
  }
  const cap = (ring, z) => ({ ...face(Array.from({ length: count }, (_, j) => at(ring, j)), [0, 0, z]), cap: true });
  return tube.clear ? faces : [...faces, cap(0, -1), cap(last, 1)];
}

/** Draws the surfaces from back to front, and turns them with the pointer and the arrow keys. */
function showSolid() {
  const faces = solid.tubes.flatMap(facesOf);
  const points = faces.flatMap((face) => face.corners);
  const [light, shine] = [unit([-0.35, -0.65, -0.7]), unit([-0.2, -0.38, -1])];
  let axes = solid.upright ? [[1, 0, 0], [0, 0, -1], [0, 1, 0]] : [[0, 0, 1], [0, 1, 0], [-1, 0, 0]];
  let zoom = 0;
  let waiting = false;

  const spin = (one, other, angle) => {
    const [a, b, cos, sin] = [axes[one], axes[other], Math.cos(angle), Math.sin(angle)];
    axes[one] = a.map((value, k) => cos * value - sin * b[k]);
    axes[other] = b.map((value, k) => cos * value + sin * a[k]);
  };
  const seen = (point) => [dot(axes[0], point), dot(axes[1], point), dot(axes[2], point)];

  function draw() {
    waiting = false;
    const context = canvas.getContext("2d");
    context.resetTransform();
    context.fillStyle = "#000";
    context.fillRect(0, 0, canvas.width, canvas.height);
    context.setTransform(zoom, 0, 0, zoom, canvas.width / 2, canvas.height / 2);
    context.lineWidth = 1 / zoom;
    context.lineJoin = "round";
    const placed = faces.map((face) => {
      const [corners, normal] = [face.corners.map(seen), seen(face.normal)];
      const depths = corners.map((corner) => corner[2]);
      const depth = face.cap ? Math.min(...depths) : (depths[0] + depths[2]) / 2;
      return { face, corners, normal, depth };
    });
    for (const { face, corners, normal } of placed.sort((a, b) => b.depth - a.depth)) {
      const away = normal[2] > 0;
      if (away && face.cap) continue;
      const facing = away && face.clear ? normal.map((value) => -value) : normal;
      const bright = (0.3 + 0.75 * Math.max(dot(facing, light), 0)) * (away && face.clear ? 0.5 : 1);
      const gloss = face.clear || face.cap ? 0 : 70 * Math.max(dot(facing, shine), 0) ** 24;
      const opacity = face.clear && !away ? 0.06 + 0.6 * (1 + normal[2]) ** 2 : 1;
      const shade = face.colour.map((value) => Math.round(value * bright + gloss));
      context.fillStyle = context.strokeStyle = `rgba(${shade},${opacity})`;
      context.beginPath();
      for (const [x, y] of corners) context.lineTo(x, y);
      context.closePath();
      context.fill();
      if (opacity === 1) context.stroke(); // closes the seams between faces
    }
  }

  function fit() {
    [canvas.width, canvas.height] = [2 * canvas.clientWidth, 2 * canvas.clientHeight];
    const reach = (axis) => points.reduce((most, point) => Math.max(most, Math.abs(dot(axis, point))), 1);
    zoom = 0.44 * Math.min(canvas.width / reach(axes[0]), canvas.height / reach(axes[1]));
    draw();
  }

  function turn(right, down) {
    spin(0, 2, right);
    spin(1, 2, down);
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  spin(0, 2, 0.45);
  spin(1, 2, solid.upright ? 0.35 : 0.06);
  fit();
  addEventListener("resize", fit);
  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) turn(event.movementX / 150, event.movementY / 150);
  });
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: [-0.15, 0], ArrowRight: [0.15, 0], ArrowUp: [0, -0.15], ArrowDown: [0, 0.15] }[event.key];
    if (!step) return;
    event.preventDefault();
    turn(...step);
  });
}

/** The main figure on white, large enough for a slide. */
async function chartAsCanvas() {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(chart))}`;
  await image.decode();
  const { width, height } = chart.viewBox.baseVal;
  const copy = Object.assign(document.createElement("canvas"), { width: 3 * width, height: 3 * height });
  const context = copy.getContext("2d");
  context.fillStyle = "#fff";
  context.fillRect(0, 0, copy.width, copy.height);
  context.drawImage(image, 0, 0, copy.width, copy.height);
  return copy;
}

for (const button of document.querySelectorAll("[data-save]")) {
  button.addEventListener("click", async () => {
    const picture = button.dataset.save === "chart" ? await chartAsCanvas() : canvas;
    Object.assign(document.createElement("a"), { href: picture.toDataURL(), download: `${button.dataset.save}.png` }).click();
  });
}
followPointer();
if (canvas) showSolid();
