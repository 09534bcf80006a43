import { databaseModule } from "./database.ts";
import { VOLUME_PATH } from "./in-cluster.ts";

export const mysql = databaseModule({
  name: "mysql",
  port: 3306,
  defaultVersion: "8.4",
  serverSecrets: ["root-password"],
  container: ({ database, username }, secret) => ({
    args: [`--datadir=${VOLUME_PATH}/mysql`],
    env: [
      { name: "MYSQL_DATABASE", value: database },
      { name: "MYSQL_USER", value: username },
      { name: "MYSQL_PASSWORD", valueFrom: secret("password") },
      { name: "MYSQL_ROOT_PASSWORD", valueFrom: secret("root-password") },
      { name: "MYSQL_ROOT_HOST", value: "localhost" },
    ],
    // It succeeds once the server answers, even with a refusal, so it needs no password.
    ready: ["mysqladmin", "ping", "--host=127.0.0.1"],
  }),
});
