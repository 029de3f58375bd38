"""The `boosthuber` command."""

import argparse
import json
import re
import signal
import sys
import threading
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from boosthuber import __version__
from boosthuber._boosters.registry import installed_boosters
from boosthuber._columns.spelling import Spelling
from boosthuber._comparison.corruptions import KINDS
from boosthuber._comparison.options import Options, check_jobs, check_seed
from boosthuber._tables.datasets import DEFAULT_MAX_ROWS, FEWEST_ROWS, Dataset, examples
from boosthuber._utilities.messages import InputError
from boosthuber.objectives import OBJECTIVES

# The examples are small, so there is time for every objective, but one screen has
# room for one fault.
_EXAMPLE_OPTIONS = {
    "objectives": list(OBJECTIVES),
    "corruptions": ["shift"],
    "shares": [0.2],
}
_SLOW_BYTES = 20_000_000  # from which reading takes long enough to be announced
_FILE = "a CSV, TSV, Parquet or xlsx file"
# For output that is not Unicode, where "?99" would hide that a label is negative.
_PLAIN_SIGNS = str.maketrans({"\N{MINUS SIGN}": "-", "─": "-", "±": "~", "×": "x"})
_MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _max_rows(text: str) -> int | None:
    return None if text == "all" else int(text)


def _goal(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text.lower()


def _file_options() -> _Parser:
    """Return the parent of every command that reads a file."""
    parent = _Parser(add_help=False)
    add = parent.add_argument_group("the file's columns (in any letter case)").add_argument
    add("--target", metavar="COLUMN", help="the labels")
    add("--drop", **_MANY, default=[], metavar="COLUMN", help="columns to leave out")
    add("--time", metavar="COLUMN", help="the dates or numbers that put the rows in order")
    add("--group", metavar="COLUMN", help="what rows belong together by, such as a customer")
    add("--weight", metavar="COLUMN", help="how much each row counts")

    add = parent.add_argument_group("how the file is written").add_argument
    add("--encoding", default="utf-8", metavar="CODEC", help="such as cp1252 (default: utf-8)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--thousands", metavar="MARK", help="the thousands separator")
    add("--date-format", metavar="FORMAT", help="such as %%d/%%m/%%Y")
    add("--missing", **_MANY, default=[], metavar="TEXT", help="more spellings of a missing value")
    placeholder = "leave out the rows with this label, such as -99"
    add("--missing-label", **_MANY, default=[], metavar="VALUE", help=placeholder)
    add("--text", **_MANY, default=[], metavar="COLUMN", help="columns to take as categories")
    return parent


def _with_negative_values(argv: Sequence[str]) -> list[str]:
    """Put a space before values such as -1e9 and -9,999, which argparse takes for options."""
    return [
        f" {word}" if re.fullmatch(r"-\d[\d.]*(,[\d.,]+|[eE][-+]?\d+)", word) else word
        for word in argv
    ]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="boosthuber", description="Robust objectives for XGBoost and LightGBM.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="{compare,audit}")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(
            name, parents=[_file_options()], help=summary, description=summary
        )

    summary = "compare our objectives with the built-in ones, on your file or on two examples"
    _comparison_options(command("compare", summary))
    _audit_options(command("audit", "find the labels that are wrong, why, and what they should be"))
    return parser


def _audit_options(audit: argparse.ArgumentParser) -> None:
    audit.set_defaults(command=_audit)
    audit.add_argument("file", type=Path, help=_FILE)
    audit.add_argument("--seed", type=int, default=0, metavar="N", help="for sample and folds")
    audit.add_argument("--jobs", type=int, default=-1, metavar="N", help="threads (default: all)")
    add = audit.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print only the findings and their counts, as JSON")
    add("--report", type=Path, metavar="FILE", help="write a self-contained HTML page")
    add("--output", type=Path, metavar="FILE", help="write the rows that look wrong as CSV")


def _comparison_options(compare: argparse.ArgumentParser) -> None:
    compare.set_defaults(command=_compare)
    compare.add_argument("file", nargs="?", type=Path, help=_FILE)

    add = compare.add_argument_group("what to compare (lists take spaces or commas)").add_argument
    goals = "typical (default); mean, whose totals add up; or a quantile such as 0.9"
    add("--goal", type=_goal, default=Options.goal, help=goals)
    add("--boosters", **_MANY, metavar="NAME", help="lightgbm, xgboost (default: those installed)")
    add(
        "--objectives",
        **_MANY,
        metavar="NAME",
        help=f"{', '.join(OBJECTIVES)} (default: auto huber)",
    )
    kinds = f"{', '.join(KINDS)}, or none (default: {' '.join(Options.corruptions)})"
    add("--corruptions", **_MANY, metavar="KIND", help=kinds)
    add("--shares", **_MANY, metavar="FRACTION", help="of rows to spoil (default: 0.1)")
    add("--repeats", type=int, metavar="N", help="splits to average over (default: 3)")
    add("--seed", type=int, default=0, metavar="N", help="for sample, splits and faults")
    add("--jobs", type=int, default=-1, metavar="N", help="processes (default: one per core)")
    sampled = f"compare on a sample of N rows, or 'all' (default: {DEFAULT_MAX_ROWS})"
    add("--max-rows", type=_max_rows, default=DEFAULT_MAX_ROWS, metavar="N", help=sampled)

    add = compare.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print only a JSON list of records")
    add("--report", type=Path, metavar="FILE", help="write a self-contained HTML page")
    add("--outliers", type=Path, metavar="FILE", help="write the rows that look wrong as CSV")


def _options(args: argparse.Namespace) -> Options:
    chosen: dict[str, Any] = {"boosters": installed_boosters()}
    chosen |= {name: getattr(args, name) for name in ("seed", "goal", "max_rows", "jobs")}
    if args.file is None:
        chosen |= _EXAMPLE_OPTIONS
    for name in ("boosters", "objectives", "corruptions", "shares"):
        if given := getattr(args, name):
            chosen[name] = [part.lower() for item in given for part in item.split(",") if part]
    if args.shares:
        try:
            chosen["shares"] = [float(share) for share in chosen["shares"]]
        except ValueError:
            raise InputError(f"shares must be fractions such as 0.1, got {args.shares}") from None
    if args.repeats is not None:
        chosen["repeats"] = args.repeats
    return Options(**chosen)


def _read(args: argparse.Namespace, fewest_rows: int = FEWEST_ROWS) -> Dataset:
    """Read `args.file` as the options of `_file_options` say."""
    spelling = Spelling(**{field.name: getattr(args, field.name) for field in fields(Spelling)})
    try:
        from boosthuber._files.reading import read_file
    except ModuleNotFoundError as error:
        raise InputError(f"reading files needs {error.name}: install the extra [files]") from error
    if args.file.is_file() and args.file.stat().st_size > _SLOW_BYTES:
        _tell([f"Reading {args.file.name}"])
    return read_file(
        args.file,
        args.target,
        args.drop,
        spelling,
        time=args.time,
        group=args.group,
        weight=args.weight,
        missing_labels=args.missing_label,
        fewest_rows=fewest_rows,
    )


def _tables(args: argparse.Namespace) -> list[Dataset]:
    if args.file is not None:
        return [_read(args)]
    for name in ("target", "drop", "time", "group", "weight", "missing_label", "outliers"):
        if getattr(args, name):
            raise InputError(f"--{name.replace('_', '-')} needs a file to read")
    return examples()


def _compare(args: argparse.Namespace) -> None:
    from boosthuber._comparison.reports.html import comparison_page
    from boosthuber._comparison.reports.summary import study_notes
    from boosthuber._comparison.reports.terminal import comparison_text
    from boosthuber._comparison.study import run_study
    from boosthuber._comparison.verdict import decide
    from boosthuber._reports import cautions, outputs, suspects, terminal

    options = _options(args)
    outputs.check_destinations([path for path in (args.report, args.outliers) if path], args.file)
    datasets = _tables(args)
    if not args.boosters and "xgboost" not in options.boosters:
        _tell(["XGBoost is not installed, so only LightGBM is compared."])
    warnings = [line for data in datasets for line in cautions.for_comparison(data, options.goal)]
    studies = [run_study(data, options, terminal.with_progress) for data in datasets]
    verdict, first = decide(studies), studies[0]
    # Before printing, so that a closed pipe loses no file.
    if args.report:
        outputs.write_text(args.report, comparison_page(studies, verdict, warnings))
    if args.outliers and first.found:
        rows = suspects.suspect_rows(first.data, first.found, suspects.COMPARISON_COLUMNS)
        outputs.write_csv(args.outliers, rows)
    if args.json:
        _tell([*study_notes(first), *terminal.as_warnings(warnings)])
        _show(json.dumps([record for study in studies for record in study.records()], indent=1))
    else:
        _show(comparison_text(studies, verdict, warnings, sys.stdout.isatty()))


def _audit(args: argparse.Namespace) -> None:
    from boosthuber._audit import examination
    from boosthuber._reports import cautions, html, outputs, summary, suspects, terminal

    check_seed(args.seed)
    check_jobs(args.jobs)
    outputs.check_destinations([path for path in (args.report, args.output) if path], args.file)
    data = _read(args, examination.FEWEST_ROWS)
    warnings = cautions.for_audit(data)
    found = examination.examine(
        data, seed=args.seed, threads=args.jobs, progress=terminal.with_progress
    )
    if args.report:
        outputs.write_text(args.report, html.audit_page(data, found, warnings))
    if args.output:
        outputs.write_csv(args.output, suspects.suspect_rows(data, found, suspects.AUDIT_COLUMNS))
    if args.json:
        _tell([*summary.table_notes(data), *terminal.as_warnings(warnings)])
        _show(json.dumps(suspects.findings_record(data, found), indent=1))
    else:
        _show(terminal.audit_text(data, found, warnings, sys.stdout.isatty()))


def _show(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    text = text if encoding.lower().startswith("utf") else text.translate(_PLAIN_SIGNS)
    print(text.encode(encoding, "replace").decode(encoding))


def _tell(lines: Iterable[str]) -> None:
    from boosthuber._reports.terminal import printable

    for line in lines:
        print(printable(line), file=sys.stderr)


def _interrupt(number: int, frame: object) -> NoReturn:
    # A pool that is ended in mid-dispatch can fail in its own thread, which is no news by then.
    threading.excepthook = lambda failure: None
    raise KeyboardInterrupt


def run() -> NoReturn:
    """The command's entry point."""
    signal.signal(signal.SIGINT, _interrupt)
    sys.exit(main())


def main(argv: Sequence[str] | None = None) -> int:
    try:
        words = _with_negative_values(sys.argv[1:] if argv is None else argv)
        args = _parser().parse_args(words)
        args.command(args)
    except (InputError, OSError) as error:
        _tell([f"boosthuber: {error}"])
        return 2
    except KeyboardInterrupt:
        print("boosthuber: interrupted", file=sys.stderr)
        return 130
    return 0
