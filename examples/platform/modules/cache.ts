import type { Module } from "fairlead/schemas/module.d.ts";

interface Input {
  evict: boolean;
}

interface Config {
  image: string;
  memoryMiB: number;
}

const PORT = 6379;

/** A Valkey server with a generated password. The app gets its address as KEY_URL. */
const cache: Module<Input, Config> = {
  version: "1.0.0",
  input: { properties: { evict: { type: "boolean", default: true } } },
  config: {
    properties: {
      image: { type: "string", default: "valkey/valkey:8.1" },
      memoryMiB: { type: "integer", minimum: 16 },
    },
    required: ["memoryMiB"],
  },
  generate({ name, key, input, config, generateSecret }) {
    const labels = { "example.com/cache": name };
    const metadata = { name, labels };
    const prefix = key.toUpperCase().replaceAll("-", "_");
    const password = { secretKeyRef: { name, key: "password" } };
    const settings = {
      requirepass: "$(PASSWORD)",
      maxmemory: `${config.memoryMiB}mb`,
      "maxmemory-policy": input.evict ? "allkeys-lru" : "noeviction",
    };
    const container = {
      name: "valkey",
      image: config.image,
      args: Object.entries(settings).flatMap(([setting, value]) => [`--${setting}`, value]),
      env: [{ name: "PASSWORD", valueFrom: password }],
      resources: { requests: { memory: `${config.memoryMiB * 2}Mi` } },
    };
    const template = { metadata: { labels }, spec: { containers: [container] } };
    return {
      resources: [
        { apiVersion: "v1", kind: "Secret", metadata, stringData: { password: generateSecret() } },
        { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports: [{ port: PORT }] } },
        { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { selector: { matchLabels: labels }, template } },
      ],
      patcher: {
        environments: [
          { name: `${prefix}_PASSWORD`, valueFrom: password },
          { name: `${prefix}_URL`, value: `redis://:$(${prefix}_PASSWORD)@${name}:${PORT}` },
        ],
      },
    };
  },
};

export default cache;
