/** A stack has slices where the page's fixed text says frames. Users' text never passes through here. */

import { frameWord } from "./queries.js";
import { watch } from "./store.js";

/** Call this once the fixed text is complete. Only the alarm can hold the user's text by then. */
export function startVocabulary() {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  /** @type {Node[]} */
  const nodes = [...document.querySelectorAll("button[title], [aria-label]")].flatMap(({ attributes }) =>
    [...attributes].filter(({ name }) => name === "title" || name === "aria-label"),
  );
  while (walker.nextNode())
    if (walker.currentNode.parentElement?.id !== "alarm-text") nodes.push(walker.currentNode);
  const texts = nodes
    .map((node) => ({ node, text: node.nodeValue ?? "" }))
    .filter(({ text }) => /frame/i.test(text) && !text.includes("Frames a second"));

  watch(["work"], () => {
    const word = frameWord();
    const capitalised = word[0].toUpperCase() + word.slice(1);
    for (const { node, text } of texts)
      node.nodeValue = text.replaceAll("frame", word).replaceAll("Frame", capitalised);
  });
}
