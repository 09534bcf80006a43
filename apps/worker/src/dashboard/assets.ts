/** Pages work without it. It asks before grave actions, and keeps live pages fresh. */
export const SCRIPT = `
document.addEventListener("submit", (event) => {
  const { question } = event.target.dataset;
  if (question && !confirm(question)) event.preventDefault();
});

async function refresh() {
  const main = document.querySelector("main");
  if (main.dataset.live !== "true") return;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10000) }).catch(() => undefined);
  const answered = response !== undefined && response.status < 500;
  const text = answered && (await response.text().catch(() => ""));
  document.getElementById("stale").hidden = Boolean(text);
  if (text && getSelection().isCollapsed) {
    const fresh = new DOMParser().parseFromString(text, "text/html");
    document.title = fresh.title;
    if (!fresh.querySelector("main").isEqualNode(main)) main.replaceWith(fresh.querySelector("main"));
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 2000);
`;

export const STYLE = `
:root {
  color-scheme: light dark;
  --page: light-dark(#f4f6f8, #0f1318); --card: light-dark(#fff, #181d24); --line: light-dark(#dde2e8, #2c343e);
  --text: light-dark(#1b232c, #e2e8ef); --muted: light-dark(#5a6775, #97a3b1); --link: light-dark(#0b5cc4, #70b0ff);
}
.good, .added { --tone: light-dark(#14703a, #5fd08a); }
.bad, .removed { --tone: light-dark(#bd1f2d, #ff8589); }
.warn { --tone: light-dark(#8a5a00, #e9b949); }
.busy, .hunk { --tone: var(--link); }
.plain { --tone: var(--muted); }
.badge, .notice, .added, .removed { background: color-mix(in srgb, var(--tone) 12%, transparent); }
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.45 system-ui, sans-serif; }
header { display: flex; align-items: center; justify-content: space-between; padding: 8px 24px; min-height: 48px;
  background: var(--card); border-bottom: 1px solid var(--line); }
main { max-width: 1280px; margin: 0 auto; padding: 16px 24px; }
h1, h2, h3, p { margin: 0; } h1 { font-size: 20px; } h2 { font-size: 15px; } h3 { font-size: 14px; margin: 12px 0 6px; }
a { color: var(--link); text-decoration: none; } a:hover { text-decoration: underline; }
small, time { color: var(--muted); font-size: 12px; }
code, pre { font: 12px/1.5 ui-monospace, monospace; overflow-wrap: anywhere; }
pre { margin: 8px 0 0; padding: 8px 0; overflow-x: auto; }
button, input { font: inherit; color: inherit; padding: 4px 12px; border: 1px solid var(--line); border-radius: 6px; background: var(--card); }
button { cursor: pointer; } button:hover { border-color: var(--muted); }
.primary { background: var(--link); color: var(--card); } .quiet { border: 0; color: var(--muted); }
.brand { font-weight: 700; font-size: 16px; color: inherit; }
.bar { display: flex; flex-wrap: wrap; align-items: center; gap: 8px; } .grow { flex: 1; }
.card { margin-top: 14px; padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 8px; overflow-x: auto; }
.login { display: grid; gap: 12px; max-width: 340px; margin: 15vh auto; } .login label { display: grid; gap: 4px; }
.badge { display: inline-block; padding: 1px 8px; border-radius: 10px; color: var(--tone); font-size: 12px; font-weight: 600; white-space: nowrap; }
.notice { margin-top: 12px; padding: 8px 12px; border-left: 3px solid var(--tone); white-space: pre-wrap; overflow-wrap: anywhere; }
.matrix { margin-top: 6px; border-spacing: 6px 4px; }
.matrix th { text-align: left; font-weight: 600; min-width: 80px; } .matrix th[scope=col] { color: var(--muted); }
.tiles { display: flex; flex-wrap: wrap; gap: 6px; }
.tile { display: grid; gap: 4px; width: 236px; padding: 8px 10px; color: inherit; border: 1px solid var(--line);
  border-left: 4px solid var(--tone); border-radius: 6px; }
.tile:hover { text-decoration: none; background: var(--page); }
.tile > span { display: flex; flex-wrap: wrap; gap: 4px; }
.tile small, .tile strong { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.list { width: 100%; margin-top: 6px; border-collapse: collapse; }
.list td { padding: 5px 12px 5px 0; border-top: 1px solid var(--line); } .list td:last-child { text-align: right; }
.change { margin-top: 12px; }
.diff { border: 1px solid var(--line); border-radius: 6px; } .diff span { display: block; padding: 0 10px; }
.added, .removed, .hunk { color: var(--tone); }
`;
