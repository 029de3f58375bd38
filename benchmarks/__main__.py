"""Regenerate every published table and figure: `python -m benchmarks`."""

from benchmarks import (
    ablation,
    accuracy,
    audits,
    classics,
    hyperparameters,
    scaling,
    series,
    speed,
    stations,
    totals,
)
from benchmarks.wide import peers
from benchmarks.wide.__main__ import main as wide

if __name__ == "__main__":
    for benchmark in (
        speed,
        scaling,
        accuracy,
        audits,
        totals,
        hyperparameters,
        ablation,
        classics,
    ):
        benchmark.main()
    stations.main()
    series.main()
    peers.main()
    wide([])
