// Bundles the current workspace's src/main.ts into a self-contained dist/, started by the file that the argument names.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildResult, build, type Metafile, type Plugin } from "esbuild";

const MAIN = "src/main.ts";
const CHUNKS = "dist/chunks";
/** A program that started before a rebuild may still load its own build's chunks. */
const GRACE_MS = 5 * 60_000;

/** Node caches only what is compiled after the cache is turned on, so the entry holds nothing else. */
function entryFor(main: string): string {
  return `#!/usr/bin/env node
import module from "node:module";
module.enableCompileCache?.();
await import("./chunks/${basename(main)}");
`;
}

/** The licences of the bundled libraries ask that their text travels with them. */
function notices({ inputs }: Metafile): string {
  const folders = Object.keys(inputs).flatMap((path) => path.match(/^.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const notice = (folder: string): string => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(join(folder, file), "utf8"));
    return [`${name} ${version} (${license})`, ...texts].join("\n\n");
  };
  return [...new Set(folders)].sort().map(notice).join("\n\n---\n\n");
}

function writeAtomically(path: string, content: string | Uint8Array, mode = 0o644): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, content, { mode });
  renameSync(draft, path);
}

/**
 * esbuild makes a chunk for each distinct set of lazy files that share some code, and each chunk costs a millisecond
 * to load. When all our lazy files import all that start-up needs, that code stays in one chunk.
 */
function oneStartUpChunk({ inputs, outputs }: Metafile): Plugin {
  const eager = new Set([MAIN]);
  for (const file of eager) {
    for (const { path, kind, external } of inputs[file]?.imports ?? []) {
      if (kind === "import-statement" && !external) eager.add(path);
    }
  }
  const lazy = Object.values(outputs).flatMap(({ entryPoint }) =>
    entryPoint && !eager.has(entryPoint) ? [resolve(entryPoint)] : [],
  );
  eager.delete(MAIN);
  const imports = [...eager]
    .filter((file) => file.endsWith(".ts"))
    .map((file) => `import ${JSON.stringify(resolve(file))};`);
  return {
    name: "one-start-up-chunk",
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.ts$/ }, ({ path }) =>
        lazy.includes(path) ? { contents: readFileSync(path, "utf8") + imports.join(""), loader: "ts" } : undefined,
      ),
  };
}

/** The OIDC client of @actions/core is never called, yet it would load a second copy of undici at every start. */
const withoutIdleClient: Plugin = {
  name: "without-idle-client",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\/oidc-utils\.js$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path),
      sideEffects: false,
    })),
};

/** Deno knows Node's own modules only by their `node:` names. */
const prefixedBuiltins: Plugin = {
  name: "prefixed-builtins",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[a-z_/\d]+$/ }, ({ path, kind }) =>
      kind !== "require-call" && isBuiltin(path) ? { path: `node:${path}`, external: true } : undefined,
    ),
};

function compile(plugins: Plugin[]): Promise<BuildResult<{ metafile: true; write: false }>> {
  return build({
    entryPoints: [MAIN],
    plugins: [prefixedBuiltins, withoutIdleClient, ...plugins],
    logOverride: { "ignored-bare-import": "silent" },
    outdir: CHUNKS,
    entryNames: "[name]-[hash]",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    minify: true,
    legalComments: "none",
    // Bundled CommonJS libraries reach Node's own modules through `require`.
    banner: { js: 'import{createRequire as makeRequire}from"node:module";const require=makeRequire(import.meta.url);' },
    metafile: true,
    write: false,
  });
}

/** Such a library looks for its WebAssembly and data files beside its code. */
function copyAssets(library: string): void {
  const folder = dirname(fileURLToPath(import.meta.resolve(library)));
  for (const name of readdirSync(folder).filter((file) => /\.(?:wasm|data)$/.test(file))) {
    writeAtomically(join(CHUNKS, name), readFileSync(join(folder, name)));
  }
}

async function bundle(entry: string, librariesWithAssets: string[]): Promise<void> {
  const { outputFiles, metafile } = await compile([oneStartUpChunk((await compile([])).metafile)]);
  const [main] = Object.entries(metafile.outputs).find(([, { entryPoint }]) => entryPoint === MAIN) ?? [];
  if (!main) throw new Error("esbuild made no chunk of src/main.ts");
  const previousBuild = existsSync(entry) ? statSync(entry).mtimeMs : Date.now();

  mkdirSync(CHUNKS, { recursive: true });
  for (const { path, contents } of outputFiles) writeAtomically(path, contents);
  librariesWithAssets.forEach(copyAssets);
  writeAtomically("dist/THIRD-PARTY-NOTICES.txt", notices(metafile));
  writeAtomically(entry, entryFor(main), 0o755);
  for (const path of readdirSync(CHUNKS).map((name) => join(CHUNKS, name))) {
    if (statSync(path).mtimeMs < previousBuild - GRACE_MS) rmSync(path);
  }
}

const [, , name, ...librariesWithAssets] = process.argv;
if (!name) throw new Error("usage: bundle.ts ENTRY_NAME [LIBRARY_WITH_ASSETS...]");
await bundle(join("dist", name), librariesWithAssets);
