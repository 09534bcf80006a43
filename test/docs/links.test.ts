import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import GithubSlugger from "github-slugger";
import { expect, test } from "vitest";
import { root } from "../rig/index.ts";
import { pages } from "./pages.ts";

const anchors = new Map(
  pages.map(({ path, headings }) => {
    const slugger = new GithubSlugger();
    return [path, headings.map((heading) => slugger.slug(heading))];
  }),
);

function destinations({ path, links }) {
  return links
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [file, anchor] = decodeURI(link).split("#");
      return { link: `${path} → ${link}`, file: file ? join(dirname(path), file) : path, anchor };
    });
}

test("every relative link and anchor resolves", () => {
  const broken = pages
    .flatMap(destinations)
    .filter(({ file, anchor }) => (anchor ? !anchors.get(file)?.includes(anchor) : !existsSync(join(root, file))));
  expect(broken.map(({ link }) => link)).toEqual([]);
});

test("the README leads to every page", () => {
  const [readme, ...manual] = pages;
  const linked = destinations(readme).map(({ file }) => file);
  expect(manual.map(({ path }) => path).filter((path) => !linked.includes(path))).toEqual([]);
});
