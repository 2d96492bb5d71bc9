/** Where the user is, and whether their work is safe. */

import { NO_ANSWER, RESTARTED } from "./api.js";
import { byId, find } from "./dom.js";
import { goTo } from "./navigation.js";
import { discard, retry, waitingText } from "./outbox.js";
import { frameWord } from "./queries.js";
import { moveTo } from "./rescue.js";
import { about, state, watch } from "./store.js";

const KINDS = {
  heart: "Short-axis cine",
  ivus: "IVUS pullback",
  oct: "OCT pullback",
  volume: "Image stack",
  cine: "Cine loop",
};

export function startStatus() {
  const number = find("#frame-number", HTMLInputElement);
  number.onchange = () => goTo(number.valueAsNumber || 0);
  number.onblur = () => (number.valueAsNumber = state.frame);
  number.onfocus = () => number.select();
  byId("frame-count").textContent = `/ ${about.frames - 1}`;
  byId("retry").onclick = retry;
  byId("discard").onclick = discard;
  byId("new-address").onsubmit = (event) => {
    event.preventDefault();
    moveTo(find("#new-address input", HTMLInputElement).value);
  };

  watch(["frame"], () => (number.valueAsNumber = state.frame));
  watch(["picture", "work"], () => {
    const position = state.work.positions?.[state.frame];
    byId("position").textContent = position === undefined ? "" : `${position.toFixed(1)} mm`;
  });
  watch(["work"], () => {
    const count = about.slices
      ? `${about.frames / about.slices} phases by ${about.slices} slices`
      : `${about.frames.toLocaleString("en")} ${frameWord()}${about.frames > 1 ? "s" : ""}`;
    const size = `${count} of ${about.width} × ${about.height}`;
    if (state.work.revision >= 0)
      byId("subject").textContent = `${KINDS[state.work.settings.kind]} · ${size}`;
  });
  watch(["work", "queue", "failure", "offline", "tracking"], showSaving);
  watch(["queue", "failure", "offline"], showAlarm);
}

function showAlarm() {
  const { queue, failure, offline } = state;
  const restarted = offline?.status === RESTARTED;
  const lead = queue.length > 1 ? `${queue.length} edits are not saved` : "Not saved";
  const reason = (restarted ? offline : (failure ?? offline))?.message;
  byId("alarm").hidden = !failure && !offline;
  byId("alarm-text").textContent = failure ? `${lead}: ${waitingText()}. ${reason}` : (reason ?? "");
  byId("alarm-choices").hidden = !failure || restarted;
  byId("retry").textContent = failure?.retry ?? "";
  byId("new-address").hidden = !restarted && offline?.status !== NO_ANSWER;
}

function showSaving() {
  const { queue, failure, offline, tracking, work } = state;
  const [text, tone] = failure
    ? ["Not saved", "bad"]
    : offline
      ? ["Offline", "bad"]
      : work.revision < 0
        ? ["Loading…", "muted"]
        : queue.length || tracking
          ? [tracking ? "Tracking…" : "Saving…", "muted"]
          : ["Saved", "good"];
  Object.assign(byId("saving"), {
    textContent: text,
    className: tone,
    title: `The work is kept in ${about.folder}`,
  });

  const bar = find("#progress progress", HTMLProgressElement);
  byId("progress").hidden = !tracking && (Boolean(failure) || queue[0]?.edit.action !== "track");
  if (tracking?.share) bar.value = tracking.share;
  else bar.removeAttribute("value");
}
