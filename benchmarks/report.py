"""Runs jobs side by side, and prints their costs and whether each target is met."""

from collections.abc import Callable, Mapping

from benchmarks import machine
from benchmarks.cost import Cost, median

_MOST_MIB = 128
_MOST_GROWTH = 1.005
_ROW = "  {:<56}{:>8}{:>16}{:>8}{:>10}{:>10}"


class Report:
    def __init__(self, runs: int) -> None:
        self._runs = runs
        self.missed = 0

    def compare(
        self, title: str, jobs: Mapping[str, Callable[[], Cost]], least_runs: int = 1
    ) -> list[Cost]:
        """The jobs take turns, so that a slow spell of the machine falls on them alike."""
        print(f"\n{title}", flush=True)
        cores, stolen = machine.effective_cores(), machine.stolen_seconds()
        rounds = [[job() for job in jobs.values()] for _ in range(max(self._runs, least_runs))]
        runs = list(zip(*rounds, strict=True))
        print(_ROW.format("", "wall s", "range", "CPU s", "peak MiB", "size MB"))
        for name, each in zip(jobs, runs, strict=True):
            cost, walls = median(each), [run.wall for run in each]
            times = f"{cost.wall:.2f}", f"{min(walls):.2f}-{max(walls):.2f}", f"{cost.cpu:.2f}"
            size = f"{cost.size / 1e6:.1f}" if cost.size else "-"
            print(_ROW.format(name, *times, f"{cost.peak_mib:.0f}", size))
        stolen = machine.stolen_seconds() - stolen
        print(f"  the cores worked as {cores:.1f}, and the hypervisor withheld {stolen:.0f} s")
        return [median(each) for each in runs]

    def at_least(self, what: str, value: float, target: float) -> None:
        self._verdict(f"{what}: {value:.2f} (at least {target:g})", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._verdict(f"{what}: {value:.5g} (at most {target:g})", value <= target)

    def within_limits(
        self, what: str, cost: Cost, input_size: int, most_growth: float = _MOST_GROWTH
    ) -> None:
        self.at_most(f"{what}, peak MiB", cost.peak_mib, _MOST_MIB)
        if cost.size:
            self.at_most(f"{what}, size against the input", cost.size / input_size, most_growth)

    def _verdict(self, text: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"  {'met   ' if is_met else 'MISSED'} {text}", flush=True)
