"""Regenerate every published table and figure: `python -m benchmarks`."""

from benchmarks import accuracy, classics, neighbours, speed, totals

if __name__ == "__main__":
    for benchmark in (speed, accuracy, neighbours, totals, classics):
        benchmark.main()
