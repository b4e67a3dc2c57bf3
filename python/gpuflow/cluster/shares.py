"""The parts of a cluster that get a worker each."""

from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from .worker import Worker

_Actor: Any = ray.remote(Worker)


@dataclass(frozen=True)
class Share:
    node_id: str
    node: str  # its name
    index: int
    cpus: int  # 0 for a GPU

    def start_worker(self, options: list[str]) -> Any:
        return _Actor.options(
            num_cpus=self.cpus,
            num_gpus=0 if self.cpus else 1,
            scheduling_strategy=NodeAffinitySchedulingStrategy(self.node_id, soft=False),
            enable_task_events=False,
        ).remote(options)


def find_shares(cpus: int) -> list[Share]:
    """One for each GPU of the live nodes if `cpus` is 0, or else for each `cpus` cores. A node with fewer has one."""
    shares = []
    for node in ray.nodes():  # type: ignore[no-untyped-call, unused-ignore]
        amount = int(node["Resources"].get("CPU" if cpus else "GPU", 0))
        if node["Alive"] and amount:
            size = min(cpus, amount)
            shares += [Share(node["NodeID"], node["NodeName"], i, size) for i in range(amount // (size or 1))]
    return shares
