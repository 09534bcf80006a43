import { databaseModule } from "./database.ts";
import { VOLUME_PATH } from "./in-cluster.ts";

export const postgres = databaseModule({
  name: "postgres",
  port: 5432,
  defaultVersion: "17",
  serverSecrets: [],
  container: ({ database, username }, secret) => ({
    env: [
      // A new volume's root holds lost+found, and initdb wants an empty folder.
      { name: "PGDATA", value: `${VOLUME_PATH}/postgres` },
      { name: "POSTGRES_DB", value: database },
      { name: "POSTGRES_USER", value: username },
      { name: "POSTGRES_PASSWORD", valueFrom: secret("password") },
    ],
    // Over TCP, since the server that sets the database up listens on a socket alone.
    ready: ["pg_isready", "--host=127.0.0.1", `--username=${username}`, `--dbname=${database}`],
  }),
});
