"""Regenerate every published table and figure: `python -m benchmarks`."""

from benchmarks import ablation, accuracy, audits, classics, hyperparameters, speed, totals

if __name__ == "__main__":
    for benchmark in (speed, accuracy, audits, totals, hyperparameters, ablation, classics):
        benchmark.main()
