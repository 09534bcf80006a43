import { fail } from "@fairlead/model";
import * as z from "zod";
import {
  type AwsRequest,
  awsSchema,
  awsTerraform,
  cidrsSchema,
  expr,
  keeping,
  securityGroup,
  subnetIdsSchema,
} from "../aws/configuration.ts";
import type { ModuleOutput } from "../module.ts";
import type { Engine, Settings } from "./database.ts";

/** The least that RDS gives on gp3. */
const MIN_SIZE_GIB = 20;

export const rdsSchema = z
  .strictObject({
    ...awsSchema.shape,
    subnetIds: subnetIdsSchema,
    securityIPs: cidrsSchema,
    instanceType: z.string().regex(/^db\.[\w.-]+$/, "must be an instance class, such as db.t4g.small"),
    multiAz: z.boolean(),
    backupRetentionDays: z.int().min(0).max(35),
    deletionProtection: z.boolean(),
  })
  .partial();

export function rds(request: AwsRequest, engine: Engine, settings: Settings, secret: string): ModuleOutput {
  const { subnetIds, securityIPs, instanceType = "db.t4g.small" } = settings;
  const { multiAz = true, backupRetentionDays = 7, deletionProtection = true } = settings;
  if (!subnetIds) fail("invalid-project", "A cloud database needs private subnetIds. Set them in the workspace.");
  if (!/^\d+(?:\.\d+)*$/.test(settings.version)) {
    fail("invalid-project", `RDS has no version ${settings.version}. Give a number, such as ${engine.defaultVersion}.`);
  }
  const admitted = securityIPs ? "var.admitted" : "data.aws_vpc.main.cidr_block_associations[*].cidr_block";
  const terraform = awsTerraform(request, {
    vars: { subnets: subnetIds, admitted: securityIPs },
    blocks: {
      "data.aws_subnet.first": { id: expr("var.subnets[0]") },
      "data.aws_vpc.main": { id: expr("data.aws_subnet.first.vpc_id") },
      "random_password.main": { length: 32, special: false },
      // A snapshot outlives its database, so one that is made again needs another name for its own.
      "random_id.snapshot": { byte_length: 4 },
      "aws_security_group.main": securityGroup("data.aws_vpc.main.id", engine.port, admitted),
      "aws_db_subnet_group.main": { name: expr("var.name"), subnet_ids: expr("var.subnets"), ...keeping("name") },
      "aws_db_instance.main": {
        identifier: expr("var.name"),
        engine: engine.name,
        engine_version: settings.version,
        // Without it, RDS refuses at the merge a new major version that the plan has shown.
        allow_major_version_upgrade: true,
        instance_class: instanceType,
        allocated_storage: Math.max(MIN_SIZE_GIB, settings.size),
        storage_type: "gp3",
        storage_encrypted: true,
        db_name: settings.database,
        username: settings.username,
        password: expr("random_password.main.result"),
        port: engine.port,
        publicly_accessible: false,
        db_subnet_group_name: expr("aws_db_subnet_group.main.name"),
        vpc_security_group_ids: [expr("aws_security_group.main.id")],
        multi_az: multiAz,
        backup_retention_period: backupRetentionDays,
        copy_tags_to_snapshot: true,
        deletion_protection: deletionProtection,
        final_snapshot_identifier: `${expr("var.name")}-final-${expr("random_id.snapshot.hex")}`,
        // A change left for the maintenance window would show in every plan until then.
        apply_immediately: true,
        ...keeping("identifier"),
      },
    },
    outputs: { host: "aws_db_instance.main.address" },
    sensitiveOutputs: { password: "random_password.main.result" },
  });
  const stringData = { password: request.output("password") };
  return { terraform, resources: [{ apiVersion: "v1", kind: "Secret", metadata: { name: secret }, stringData }] };
}
