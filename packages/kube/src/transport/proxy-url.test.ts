import { expect, test } from "vitest";
import { proxyFor } from "./proxy-url.ts";

test.each([
  ["https://api.corp.test", "", true],
  ["https://api.corp.test", "*", false],
  ["https://api.corp.test", "other.test, CORP.test", false],
  ["https://api.corp.test", "*.corp.test", false],
  ["https://corp.test", ".corp.test", true],
  ["https://mycorp.test", "corp.test", true],
  ["https://corp.test", "corp.test:443", false],
  ["https://corp.test:6443", "corp.test:443", true],
  ["https://192.0.2.7", "192.0.2.0/24", false],
  ["https://192.0.2.7", "198.51.100.0/24,2.7,bad/99", true],
  ["https://[2001:db8::1]", "2001:db8::1", false],
  ["https://[2001:db8::1]:6443", "[2001:db8::1]:6443", false],
  ["https://127.0.0.1:6443", "", false],
  ["https://localhost", "", false],
  ["http://corp.test", "", false],
])("%s with NO_PROXY=%j is proxied: %s", (url, NO_PROXY, proxied) => {
  const proxy = proxyFor(new URL(url), undefined, { https_proxy: "proxy.test:3128", NO_PROXY });
  expect(proxy?.href).toBe(proxied ? "http://proxy.test:3128/" : undefined);
});

test("proxy-url beats the environment, and a bad one is refused without its password", () => {
  const url = new URL("https://127.0.0.1");
  expect(proxyFor(url, "socks5://proxy.test", { NO_PROXY: "*" })?.protocol).toBe("socks5:");
  expect(() => proxyFor(url, "ftp://me:hunter2@proxy.test", {})).toThrow(/^(?!.*hunter2).*proxy-url/);
});
