// The bundle is also the credential plugin of its own kubeconfig, which must start fast and print nothing else.
const [, , mode, audience = ""] = process.argv;
if (mode === "id-token") await (await import("./id-token.ts")).printCredential(audience);
else await (await import("./step.ts")).runStep();
