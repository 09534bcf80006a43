import { printCredential } from "./id-token.ts";
import { runStep } from "./step.ts";

// The bundle is also the credential plugin of its own kubeconfig.
const [, , mode, audience = ""] = process.argv;
await (mode === "id-token" ? printCredential(audience) : runStep());
