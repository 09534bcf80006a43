import type { Untyped } from "../api.ts";
import { type Behaviour, behaviourOf } from "./images.ts";

interface Container {
  name: string;
  image: string;
  restartPolicy?: string;
}

/** What a kubelet would report. It depends on nothing but its arguments, so that reporting twice changes nothing. */
export function podStatus(pod: Untyped, isReleased: (image: string) => boolean): Untyped {
  const time: string = pod.metadata.creationTimestamp;
  const statusOf = ({ name, image }: Container, finishes: boolean): Untyped => {
    const behaviour = isReleased(image) ? "healthy" : behaviourOf(image);
    const restarts = behaviour === "failing" && pod.spec.restartPolicy !== "Never";
    const state = containerState(restarts ? "crashLoop" : behaviour, image, finishes, time);
    return { name, image, imageID: "", ready: false, restartCount: 0, ...state };
  };
  const initContainerStatuses: Untyped[] = (pod.spec.initContainers ?? []).map((container: Container) =>
    statusOf(container, container.restartPolicy !== "Always"),
  );
  const initialized = initContainerStatuses.every(({ ready, state }) => ready || state.terminated?.exitCode === 0);
  const containerStatuses: Untyped[] = pod.spec.containers.map((container: Container) => {
    const status = statusOf(container, pod.spec.restartPolicy !== "Always");
    return initialized ? status : { ...status, ready: false, state: { waiting: { reason: "PodInitializing" } } };
  });
  const ready = containerStatuses.every((status) => status.ready);
  const conditions = { PodScheduled: true, Initialized: initialized, ContainersReady: ready, Ready: ready };
  return {
    phase: phaseOf(initialized ? containerStatuses : initContainerStatuses, initialized),
    startTime: time,
    conditions: Object.entries(conditions).map(([type, holds]) => ({
      type,
      status: holds ? "True" : "False",
      lastTransitionTime: time,
    })),
    initContainerStatuses,
    containerStatuses,
  };
}

function containerState(behaviour: Behaviour, image: string, finishes: boolean, time: string): object {
  const running = { started: true, state: { running: { startedAt: time } } };
  const exited = (exitCode: number): object => ({
    terminated: { exitCode, reason: exitCode ? "Error" : "Completed", startedAt: time, finishedAt: time },
  });
  switch (behaviour) {
    case "healthy":
      return finishes ? { state: exited(0) } : { ...running, ready: true };
    case "failing":
      return { state: exited(1) };
    case "neverReady":
    case "heldRunning":
      return running;
    case "heldPending":
      return { state: { waiting: { reason: "ContainerCreating" } } };
    case "badImage":
      return { state: { waiting: { reason: "ImagePullBackOff", message: `Back-off pulling image "${image}"` } } };
    case "crashLoop":
      return {
        restartCount: 3,
        lastState: exited(1),
        state: { waiting: { reason: "CrashLoopBackOff", message: "back-off 40s restarting failed container" } },
      };
  }
}

function phaseOf(statuses: Untyped[], initialized: boolean): string {
  const failed = statuses.some(({ state }) => state.terminated?.exitCode);
  if (!initialized) return failed ? "Failed" : "Pending";
  if (statuses.every(({ state }) => state.terminated)) return failed ? "Failed" : "Succeeded";
  return statuses.some(({ state, restartCount }) => state.waiting && restartCount === 0) ? "Pending" : "Running";
}
