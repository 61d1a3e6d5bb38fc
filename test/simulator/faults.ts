import type { Cluster } from "./cluster.ts";
import type { Machine } from "./machine.ts";
import { LEASE_MS } from "./runner.ts";
import type { World } from "./world.ts";

type Fault = (world: World, machine: Machine, cluster: Cluster) => void;

/** The faults that are a step of their own. The network and the receivers make theirs as they go. */
export const FAULTS = {
  hibernate: (_, machine) => machine.hibernate(),
  cutSocket(world, { sockets }) {
    const socket = world.random.pick([...sockets]);
    if (socket && world.fault("socket cut")) socket.hangUp();
  },
  failStorage({ random }, { disk }) {
    disk.fail(random.between(0, 40), random.pick([1, 1, 2, 6]));
  },
  crash(world, machine) {
    if (world.fault("crash")) machine.crash();
  },
  crashInCommit(world, machine) {
    const die = () => {
      machine.disk.repair();
      if (world.fault("crash in mid-commit")) machine.crash();
    };
    machine.disk.fail(world.random.between(0, 40), Infinity, () => world.clock.setTimer(0, die));
  },
  crashUnwatched(world, machine, { network }) {
    network.goDown(2_200);
    if (world.fault("crash with the network down")) machine.crash();
  },
  killRunner(world, _, { liveRunners }) {
    const runner = world.random.pick(liveRunners);
    if (runner && world.fault("runner killed")) runner.kill();
  },
  pauseRunner(world, _, { liveRunners }) {
    const runner = world.random.pick(liveRunners);
    if (runner && world.fault("runner paused")) runner.pause(LEASE_MS * 1.5);
  },
  freezeClock(world) {
    if (world.fault("clock stands still")) world.clock.freeze(world.random.between(100, 1_500));
  },
  turnClockBack(world) {
    if (world.fault("clock goes back")) world.clock.goBack(world.random.between(1, 1_500));
  },
} satisfies Record<string, Fault>;

export function faultWeights(
  { setup }: World,
  machine: Machine,
): Record<keyof typeof FAULTS, number> {
  const crashes = setup.crashes * (machine.auditor.view?.status === "running" ? 1 : 0.4);
  const runnerFaults = machine.runsInside ? 0 : setup.crashes;
  return {
    hibernate: 1.5,
    cutSocket: 1,
    failStorage: setup.storageFaults * 2.5,
    crash: crashes,
    crashInCommit: crashes / 2,
    crashUnwatched: crashes / 4,
    killRunner: runnerFaults / 2,
    pauseRunner: runnerFaults / 3,
    freezeClock: setup.clockFaults,
    turnClockBack: setup.clockFaults,
  };
}
