import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { root } from "../rig/index.ts";

const markdown = new MarkdownIt({ html: true });

function readPage(path) {
  const tokens = markdown.parse(readFileSync(join(root, path), "utf8"), {});
  const inline = tokens.flatMap(({ children }) => children ?? []);
  const headings = tokens
    .filter((_, index) => tokens[index - 1]?.type === "heading_open")
    .map(({ children }) => children.map(({ content }) => content).join(""));
  return {
    path,
    headings,
    blocks: tokens
      .filter(({ type }) => type === "fence" || type === "code_block")
      .map(({ info, content, map }) => ({ place: `${path}:${map[0] + 1}`, language: info.trim(), text: content })),
    spans: inline.filter(({ type }) => type === "code_inline").map(({ content }) => content),
    links: inline.flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? []),
  };
}

export const pages = ["README.md", ...globSync("docs/*.md", { cwd: root }).sort()].map(readPage);
