"""tracesync report"""

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a record, an offset table, a trace, or the output of fix")
    parser.add_argument("--all", action="store_true", help="list every rank, however many there are")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument("--csv", metavar="FILE", help="also write one row for each rank")
    parser.add_argument("--html", metavar="FILE", help="also write a page with plots, which needs no network")
    unfixed = parser.add_argument_group("for an unfixed trace, as in fix")
    unfixed.add_argument("--record", metavar="RECORD", help="the job's record, if it is not found by itself")
    unfixed.add_argument("--offsets", metavar="FILE", help="an offset table")
    unfixed.add_argument("--clock", metavar="NAME", help="the clock that the trace's times are in")


def execute(args: argparse.Namespace) -> int:
    import json

    from tracesync.report import report
    from tracesync.reports.data import report_json
    from tracesync.reports.terminal import print_report

    result = report(
        args.source, csv=args.csv, html=args.html, record=args.record, offsets=args.offsets, clock=args.clock
    )
    if args.json:
        print(json.dumps(report_json(result), indent=2))
    else:
        print_report(result, everything=args.all, written=[file for file in (args.csv, args.html) if file])
    return 0
