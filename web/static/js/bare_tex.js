// TeX in text that is not Markdown, or that lacks its dollar signs, as in notes copied from a web page.

const IN_DOLLARS = /(?<![\w$])\$\$?([^\s$](?:[^$]*[^\s$])?)\$\$?(?![\w$])/;
const SURELY_TEX = /\\[a-z]+\{|[_^]\{/;
const IS_PROSE = /^[^\\{}^=]*\p{L}{2}[^\\{}^=]*$/u;
const MAX_CHARS = 2000;

/** Gives prose and formulas by turns, beginning with prose. */
export function splitTex(text) {
  if (text.length > MAX_CHARS) return [text];
  return text.split(IN_DOLLARS).flatMap((piece, index) => (index % 2 ? [piece] : splitBareTex(piece)));
}

/** A formula is a run of words that are not prose, of which one is surely TeX. */
export function splitBareTex(text) {
  if (text.length > MAX_CHARS || !SURELY_TEX.test(text)) return [text];
  const pieces = [""];
  let run = "";
  function endRun() {
    const [, formula, after] = /^([^]*?)([\s.,;:]*)$/.exec(run);
    if (SURELY_TEX.test(formula)) pieces.push(formula, after);
    else pieces[pieces.length - 1] += run;
    run = "";
  }
  for (const word of text.match(/\s+|\S+\s*/g)) {
    const isInBraces = run.split("{").length > run.split("}").length;
    if (isInBraces || (word.trim() && !IS_PROSE.test(word))) {
      run += word;
    } else {
      endRun();
      pieces[pieces.length - 1] += word;
    }
  }
  endRun();
  return pieces;
}
