"""Runs jobs side by side, and prints their costs and whether each target is met."""

from collections.abc import Callable, Mapping

from benchmarks.cost import Cost, median

_MOST_MIB = 256
_MOST_GROWTH = 1.025
_ROW = "  {:<44}{:>8}{:>8}{:>10}{:>10}"


class Report:
    def __init__(self, runs: int) -> None:
        self._runs = runs
        self.missed = 0

    def compare(self, title: str, jobs: Mapping[str, Callable[[], Cost]]) -> list[Cost]:
        """The jobs take turns, so that a slow spell of the machine falls on them alike."""
        print(f"\n{title}\n{_ROW.format('', 'wall s', 'CPU s', 'peak MiB', 'size MB')}", flush=True)
        rounds = [[job() for job in jobs.values()] for _ in range(self._runs)]
        costs = [median(each) for each in zip(*rounds, strict=True)]
        for name, cost in zip(jobs, costs, strict=True):
            figures = f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.peak_mib:.0f}"
            print(_ROW.format(name, *figures, f"{cost.size / 1e6:.1f}" if cost.size else "-"))
        return costs

    def at_least(self, what: str, value: float, target: float) -> None:
        self._verdict(f"{what}: {value:.1f} (at least {target:g})", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._verdict(f"{what}: {value:.4g} (at most {target:g})", value <= target)

    def within_limits(self, what: str, cost: Cost, input_size: int) -> None:
        self.at_most(f"{what}, peak MiB", cost.peak_mib, _MOST_MIB)
        if cost.size:
            self.at_most(f"{what}, size against the input", cost.size / input_size, _MOST_GROWTH)

    def _verdict(self, text: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"  {'met   ' if is_met else 'MISSED'} {text}", flush=True)
