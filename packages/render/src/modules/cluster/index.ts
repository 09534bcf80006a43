import { fail } from "@fairlead/model";
import { awsSchema, awsTerraform, type Parts } from "../aws/configuration.ts";
import { defineModule } from "../built-in.ts";
import { componentCharts, componentRoles } from "./components.ts";
import { eksOf } from "./eks.ts";
import { clusterSchema } from "./schema.ts";
import { networkOf } from "./vpc.ts";

export const cluster = defineModule({
  input: clusterSchema,
  config: awsSchema,
  generate(request) {
    const { input, config, workload, output } = request;
    if (workload) fail("invalid-project", "The module cluster must be a step of its own, not an accessory.");
    const parts: Parts[] = [networkOf(input), eksOf(input), ...componentRoles(input)];
    const all = <Field extends keyof Parts>(field: Field): Parts[Field] =>
      Object.assign({}, ...parts.map((part) => part[field]));
    return {
      terraform: awsTerraform(
        { ...request, config: { ...config, region: input.region ?? config.region } },
        { vars: all("vars"), locals: all("locals"), blocks: all("blocks"), outputs: all("outputs") },
      ),
      charts: componentCharts(input, output),
      resources: input.targets.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    };
  },
});
