// Markdown from notes and models, as elements. Raw HTML stays text, and no picture is fetched.

import { splitBareTex, splitTex } from "./bare_tex.js";

const { markdownit, mdItPluginTex, DOMPurify, katex, hljs } = window;

const MAX_COLOURED_CHARS = 30_000;
const ALLOWED = {
  ALLOWED_TAGS: "a blockquote br button code div em h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: "class href rel start tabindex target title".split(" "),
  RETURN_DOM_FRAGMENT: true,
};

const parser = markdownit({ html: false }).disable("reference");
const escaped = parser.utils.escapeHtml;
const rules = parser.renderer.rules;

parser.validateLink = (link) => !/^\s*(javascript|vbscript|data|file):/i.test(link);
parser.use(mdItPluginTex.tex, {
  delimiters: "all",
  mathFence: true,
  render: mathHtml,
});

parser.inline.ruler.before("link", "citation", (state, isSilent) => {
  const found = /^\[(\d+)\]/.exec(state.src.slice(state.pos, state.pos + 6));
  const isIndex = /\w/.test(state.src[state.pos - 1] ?? ""); // as in x[1]
  if (!found || isIndex || isSilent || !(found[1] >= 1 && found[1] <= state.env.citations)) return false;
  state.pending = state.pending.replace(/ +$/, "");
  state.push("citation", "", 0).content = found[1];
  state.pos += found[0].length;
  return true;
});

// In 2*3*4 and __init__ the marks are text.
parser.core.ruler.push("literal_marks", ({ tokens }) => {
  for (const { children } of tokens.filter((token) => token.children)) {
    const open = [];
    children.forEach((token, index) => {
      if (token.tag !== "em" && token.tag !== "strong") return;
      const isLiteral = token.markup === "__" || /\w$/.test(children[index - 1]?.content ?? "");
      if (token.nesting > 0) open.push(isLiteral);
      if (token.nesting > 0 ? isLiteral : open.pop()) Object.assign(token, { type: "text", content: token.markup });
    });
  }
});

rules.citation = (tokens, index) => {
  const number = tokens[index].content;
  return `<span class="joined">\u2060<button class="cite" data-citation="${number}" aria-label="Source ${number}">${number}</button></span>`;
};
rules.text = (tokens, index) => piecesHtml(splitBareTex(tokens[index].content));
rules.image = (tokens, index) => `<span class="picture-name">${escaped(tokens[index].content || "picture")}</span>`;
rules.softbreak = (tokens, index, options, env) => (env.keepsLines ? "<br>" : "\n");
rules.heading_open = rules.heading_close = (tokens, index) =>
  `<${tokens[index].nesting < 0 ? "/" : ""}h${Math.min(Number(tokens[index].tag[1]) + 2, 6)}>`;
rules.table_open = () => '<div class="wide" tabindex="0"><table>';
rules.table_close = () => "</table></div>";
rules.th_open = rules.td_open = (tokens, index) =>
  `<${tokens[index].tag} class="${tokens[index].attrGet("style")?.split(":")[1] ?? ""}">`;
rules.link_open = (tokens, index) => {
  const link = escaped(tokens[index].attrGet("href"));
  const isWeb = /^(https?:\/\/|mailto:)/i.test(link);
  return isWeb ? `<a href="${link}" title="${link}" target="_blank" rel="noopener noreferrer">` : "<a>";
};
const mathFence = rules.fence;
rules.fence = rules.code_block = (tokens, index, ...rest) => {
  const { info, content } = tokens[index];
  return info.trim() === "math" ? mathFence(tokens, index, ...rest) : codeHtml(content, /[\w+#-]*/.exec(info.replace(/^[\s{.]+/, ""))[0]);
};

function mathHtml(tex, isBlock) {
  return `<span class="math${isBlock ? " block" : ""}">${escaped(tex)}</span>`;
}

function piecesHtml(pieces, isBlock = false) {
  return pieces.map((piece, index) => (index % 2 ? mathHtml(piece, isBlock) : escaped(piece))).join("");
}

function codeHtml(code, language) {
  const isKnown = hljs.getLanguage(language) && code.length < MAX_COLOURED_CHARS;
  return `<pre tabindex="0"><code>${isKnown ? hljs.highlight(code, { language }).value : escaped(code)}</code></pre>`;
}

const sanitised = (markup) => DOMPurify.sanitize(markup, ALLOWED);

export const renderCode = (code, language) => sanitised(codeHtml(code, language));

/** `[1]` to `[citations]` become buttons. Maths stays TeX until `typeset`. */
export const renderMarkdown = (text, citations = 0) => sanitised(parser.render(text, { citations, keepsLines: true }));

/** Text that is not Markdown, with only its formulas picked out. */
export function renderPlain(text, mayBeBlock = false) {
  const pieces = splitTex(text), isAlone = pieces.length === 3 && !(pieces[0] + pieces[2]).trim();
  return pieces.length > 1 ? sanitised(piecesHtml(pieces, mayBeBlock && isAlone)) : document.createTextNode(text);
}

export const renderInline = (text) => sanitised(parser.renderInline(text.replace(/\$\$/g, "$"), {}));

/** Each outermost block in an element that knows its lines. */
export function renderBlocks(text, firstLine) {
  const blocks = [];
  for (const token of parser.parse(text, {})) {
    if (token.level === 0 && token.nesting >= 0) blocks.push([]);
    blocks.at(-1).push(token);
  }
  return sanitised(blocks.map((tokens) => {
    const [from, end] = tokens[0].map ?? [0, 0];
    const inner = parser.renderer.render(tokens, parser.options, {});
    return `<div data-from="${firstLine + from}" data-to="${firstLine + end - 1}">${inner}</div>`;
  }).join(""));
}

/** KaTeX builds elements itself, and without `trust` makes no link and fetches nothing. */
export function typeset(root) {
  for (const element of root.querySelectorAll(".math")) {
    const tex = element.textContent, displayMode = element.classList.contains("block");
    if (displayMode) element.tabIndex = 0;
    try {
      katex.render(tex, element, { displayMode, trust: false, strict: false, maxSize: 20 });
    } catch {
      element.textContent = tex;
      element.classList.add("unread");
    }
  }
  return root;
}
