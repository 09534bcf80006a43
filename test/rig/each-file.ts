// Vitest runs this again before each test file, but not what it imports.
import { restoreEnvironment } from "./environment.ts";

restoreEnvironment();
