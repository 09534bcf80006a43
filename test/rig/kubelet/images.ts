/**
 * An image's name tells the stand-in kubelet what its container does; the registry and tag are free. With any other
 * name it becomes ready, or exits with 0 in a Pod that is not always restarted, such as a Job's.
 */
export const images = {
  /** Waits in CrashLoopBackOff after three restarts. */
  crashLoop: "registry.example/crash-loop",
  /** Waits in ImagePullBackOff. */
  badImage: "registry.example/bad-image",
  /** Exits with 1. Give a Job `backoffLimit: 0` and `restartPolicy: Never`, or it retries for minutes. */
  failing: "registry.example/exit-1",
  /** Runs, and never becomes ready. */
  neverReady: "registry.example/never-ready",
  /** Waits in ContainerCreating until `cluster.release`. */
  heldPending: "registry.example/held-pending",
  /** Runs, neither ready nor finished, until `cluster.release`. */
  heldRunning: "registry.example/held-running",
};

export type Behaviour = keyof typeof images | "healthy";

const nameOf = (image: string): string | undefined => image.split("@")[0]?.split("/").at(-1)?.split(":")[0];

export function behaviourOf(image: string): Behaviour {
  return (
    (Object.keys(images) as (keyof typeof images)[]).find((key) => nameOf(images[key]) === nameOf(image)) ?? "healthy"
  );
}
