// Highlighting a quote in rendered text. Rendering drops punctuation, so only letters and digits are compared.

const LETTER = /[\p{L}\p{N}]/gu;
const LEADING = /[(["'“‘#@$]{1,3}$/;
const TRAILING = /^[.,;:!?%)\]"'”’。]*/;

/** Marks the first of the `wordings` that stands in `blocks`, or else the blocks whole. Returns the first mark. */
export function markQuote(blocks, wordings) {
  const letters = blocks.flatMap(lettersIn);
  const text = letters.map(({ letter }) => letter).join("");
  for (const wording of wordings) {
    const wanted = (wording.match(LETTER) ?? []).map((letter) => letter[0]).join("");
    const start = wanted ? text.indexOf(wanted) : -1;
    if (start >= 0) return markRange(blocks.flatMap(textNodes), letters[start], letters[start + wanted.length - 1]);
  }
  for (const block of blocks) block.classList.add("marked");
  return blocks[0];
}

function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes;
}

function lettersIn(block) {
  return textNodes(block).flatMap((node) =>
    [...node.data.matchAll(LETTER)].map(({ 0: letter, index }) => ({ letter: letter[0], node, start: index, end: index + letter.length })));
}

function markRange(nodes, first, last) {
  const inside = nodes.slice(nodes.indexOf(first.node), nodes.indexOf(last.node) + 1);
  return inside.filter((node) => node.data.trim()).map((node) => {
    const formula = node.parentElement.closest(".math");
    if (formula) {
      formula.classList.add("marked");
      return formula;
    }
    const range = new Range(), mark = document.createElement("mark");
    range.setStart(node, node === first.node ? node.data.slice(0, first.start).replace(LEADING, "").length : 0);
    range.setEnd(node, node === last.node ? last.end + TRAILING.exec(node.data.slice(last.end))[0].length : node.length);
    range.surroundContents(mark);
    return mark;
  })[0];
}
