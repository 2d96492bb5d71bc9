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
      .filter(([, , byFrame]) => byFrame[nearest] !== null)
      .map(([name, unit, byFrame]) => `${name} ${byFrame[nearest].toFixed(unit === "mm²" ? 2 : 0)} ${unit}`);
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

/** A surface's vertices, each with its outward normal, and its triangles. */
function meshOf(tube) {
  const colour = [1, 3, 5].map((start) => parseInt(tube.colour.slice(start, start + 2), 16));
  return { ...(tube.faces.length ? fromFaces(tube) : fromRings(tube)), colour, clear: tube.clear };
}

/** For a structure that forks or has cavities: each "ring" is one point. */
function fromFaces({ rings, z, faces }) {
  const vertices = rings.map(([x, y], i) => ({ place: [x, y, z[i]], normal: [0, 0, 0] }));
  let volume = 0;
  for (const corners of faces) {
    const [a, b, c] = corners.map((corner) => vertices[corner].place);
    const normal = cross(minus(b, a), minus(c, a));
    volume += dot(a, normal);
    for (const corner of corners) vertices[corner].normal = vertices[corner].normal.map((sum, k) => sum + normal[k]);
  }
  for (const vertex of vertices) vertex.normal = unit(vertex.normal).map((value) => value * Math.sign(volume));
  return { vertices, triangles: faces };
}

/** A clear tube has no caps. */
function fromRings(tube) {
  const count = tube.rings[0].length / 2;
  const last = tube.rings.length - 1;
  const outward = tube.z[last] < tube.z[0] ? -1 : 1;
  const at = (ring, point) => {
    const [i, j] = [Math.min(Math.max(ring, 0), last), 2 * ((point + count) % count)];
    return [tube.rings[i][j], tube.rings[i][j + 1], tube.z[i]];
  };
  const [vertices, triangles] = [[], []];
  const add = (place, normal) => vertices.push({ place, normal: unit(normal).map((value) => value * outward) });
  for (let i = 0; i <= last; i++) {
    for (let j = 0; j < count; j++) {
      add(at(i, j), cross(minus(at(i, j + 1), at(i, j - 1)), minus(at(i + 1, j), at(i - 1, j))));
      const [here, beside] = [i * count + j, i * count + ((j + 1) % count)];
      if (i < last) triangles.push([here, beside, beside + count], [here, beside + count, here + count]);
    }
  }
  for (const [end, cap] of tube.caps.entries()) {
    const first = vertices.length;
    for (let j = 0; j < count; j++) add(at(end * last, j), [0, 0, 2 * end - 1]);
    triangles.push(...cap.map((corners) => corners.map((corner) => first + corner)));
  }
  return { vertices, triangles };
}

const [LIGHT, SHINE] = [unit([-0.35, -0.6, -0.72]), unit([-0.19, -0.32, -0.93])];

/** A vertex's red, green, blue and opacity. A clear wall shows its inside, and its outside at the rim. */
function shade(mesh, normal, inside) {
  const facing = inside ? normal.map((value) => -value) : normal;
  const bright = (0.32 + 0.74 * Math.max(dot(facing, LIGHT), 0)) * (inside ? 0.55 : 1);
  const gloss = (mesh.clear ? 30 : 75) * Math.max(dot(facing, SHINE), 0) ** 30;
  const opacity = mesh.clear && !inside ? 0.04 + 0.75 * (1 - Math.abs(normal[2])) ** 2 : 1;
  return [...mesh.colour.map((value) => value * bright + gloss), opacity];
}

/** Fills one triangle of [x, y, depth, red, green, blue, opacity] corners, where nothing is in front. */
function fill({ data, width, height }, depths, a, b, c) {
  const area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1]);
  const [left, right] = [Math.max(Math.ceil(Math.min(a[0], b[0], c[0])), 0), Math.min(Math.max(a[0], b[0], c[0]), width - 1)];
  const [top, bottom] = [Math.max(Math.ceil(Math.min(a[1], b[1], c[1])), 0), Math.min(Math.max(a[1], b[1], c[1]), height - 1)];
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const v = ((x - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (y - a[1])) / area;
      const w = ((b[0] - a[0]) * (y - a[1]) - (x - a[0]) * (b[1] - a[1])) / area;
      const u = 1 - v - w;
      const depth = u * a[2] + v * b[2] + w * c[2];
      const pixel = y * width + x;
      if (!(u >= 0 && v >= 0 && w >= 0 && depth < depths[pixel])) continue;
      depths[pixel] = depth;
      const opacity = u * a[6] + v * b[6] + w * c[6];
      for (let k = 0; k < 3; k++) {
        data[4 * pixel + k] += opacity * (u * a[3 + k] + v * b[3 + k] + w * c[3 + k] - data[4 * pixel + k]);
      }
    }
  }
}

/** Draws the surfaces, without WebGL, and turns them with the pointer and the arrow keys. */
function showSolid() {
  const meshes = solid.tubes.map(meshOf);
  const points = meshes.flatMap((mesh) => mesh.vertices.map((vertex) => vertex.place));
  const axes = solid.upright ? [[1, 0, 0], [0, 0, -1], [0, 1, 0]] : [[0, 0, 1], [0, 1, 0], [-1, 0, 0]];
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
    const image = new ImageData(canvas.width, canvas.height);
    const depths = new Float32Array(image.width * image.height).fill(Infinity);
    for (let alpha = 3; alpha < image.data.length; alpha += 4) image.data[alpha] = 255;
    const paint = (mesh, inside) => {
      const normals = mesh.vertices.map((vertex) => seen(vertex.normal));
      const corners = mesh.vertices.map((vertex, i) => {
        const [x, y, z] = seen(vertex.place);
        return [image.width / 2 + zoom * x, image.height / 2 + zoom * y, z, ...shade(mesh, normals[i], inside)];
      });
      for (const [a, b, c] of mesh.triangles) {
        const away = normals[a][2] + normals[b][2] + normals[c][2] > 0;
        if (!mesh.clear || away === inside) fill(image, depths, corners[a], corners[b], corners[c]);
      }
    };
    for (const mesh of meshes) paint(mesh, mesh.clear);
    for (const mesh of meshes) if (mesh.clear) paint(mesh, false);
    canvas.getContext("2d").putImageData(image, 0, 0);
  }

  function fit() {
    [canvas.width, canvas.height] = [2 * canvas.clientWidth || 1, 2 * canvas.clientHeight || 1];
    const reach = (axis) => points.reduce((most, point) => Math.max(most, Math.abs(dot(axis, point))), 1);
    zoom = 0.45 * Math.min(canvas.width / reach(axes[0]), canvas.height / reach(axes[1]));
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
