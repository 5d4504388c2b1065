"""The H2O group-by benchmark. With no PART, it runs them all."""

import argparse
import os
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import data
import everyday as daily
from sides import Side, check, in_turn, our_program, ratio

PEERS = ["duckdb", "polars in-memory", "polars streaming", "datafusion", "clickhouse"]
QUERIES = [f"q{number}" for number in range(1, 11)]
FOLDER = Path(os.environ.get("CARGO_TARGET_DIR", "target")) / "h2o"
ANSWER = FOLDER / "answer.parquet"


def against_peers(variant: str, queries: list[str], rounds: int) -> dict[str, float]:
    file, ratios = data.file(FOLDER, variant), {}
    with ExitStack() as stack:
        sides = [stack.enter_context(Side(name, file)) for name in ["udaf", *PEERS]]
        print(f"\n{variant:<11}" + "".join(f"{side.name:>19}" for side in sides) + "  ratio")
        for query in queries:
            sides[0].ask(query=query, output=str(ANSWER))
            check(ANSWER, query, file)
            for side in sides:
                side.peak_megabytes()
            times = in_turn(rounds, [partial(side.ask, query=query) for side in sides])
            ratios[query] = ratio(times[0], min(times[1:], key=median))
            cells = zip(times, sides, strict=True)
            row = "".join(
                f"{median(own):9.3f} s {side.peak_megabytes():4.0f} MB" for own, side in cells
            )
            print(f"{query:<11}{row}  {ratios[query]:5.2f}", flush=True)
    return ratios


def queries(options: argparse.Namespace) -> None:
    ratios = against_peers("plain", QUERIES, options.rounds)
    print(
        f"geometric mean of the ratios to the fastest peer: {geometric_mean(ratios.values()):.2f}"
    )
    if options.chart:
        draw(ratios, options.chart)


def keys(options: argparse.Namespace) -> None:
    for variant in data.VARIANTS:
        against_peers(variant, ["q1", "q3", "q5"], options.rounds)


def files(options: argparse.Namespace) -> None:
    print()
    with Side("udaf") as ours, Side("duckdb") as theirs:
        for extension in ["parquet", "csv"]:
            source = data.file(FOLDER, "plain", extension)
            for query in ["q1", "q3"]:
                ours.ask(query=query, source=source, output=str(ANSWER))
                check(ANSWER, query, source)
                runs = [partial(side.ask, query=query, source=source) for side in (ours, theirs)]
                report(f"{query} from {extension}, to DuckDB", in_turn(options.rounds, runs))


def everyday(options: argparse.Namespace) -> None:
    source = data.file(FOLDER, "everyday", "parquet")
    with Side("udaf") as ours, Side("duckdb") as duck, Side("clickhouse") as click:
        for group in [daily.STANDARD, daily.MORE, daily.USERS]:
            ratios = []
            print()
            for title, query in group.items():
                theirs = duck if query.peer == "duckdb" else click
                run = partial(ours.ask, call=query.ours, key=query.key, source=source)
                run(output=str(ANSWER))
                daily.check(ANSWER, query, source)
                times = in_turn(options.rounds, [run, partial(theirs.ask, sql=query.sql(source))])
                report(f"{title}, to {query.peer}", times)
                ratios.append(ratio(*times))
            print(f"geometric mean: {geometric_mean(ratios):.2f}")


def scaling(options: argparse.Namespace) -> None:
    print()
    file = data.file(FOLDER, "plain")
    with Side("udaf", file) as ours:
        for query in QUERIES:
            runs = [partial(ours.ask, query=query, threads=threads) for threads in (1, 2)]
            report(f"{query} on one thread, to two", in_turn(options.rounds, runs))
        for query in QUERIES:
            runs = [partial(ours.ask, query=query, reproducible=flag) for flag in (True, False)]
            report(f"{query} reproducible, to not", in_turn(options.rounds, runs))
        with Side("udaf", *[file] * 10) as large:
            for query in QUERIES[:5]:
                runs = [partial(side.ask, query=query) for side in (large, ours)]
                report(f"{query} of 100 million rows, to 10", in_turn(options.rounds, runs))


def memory(options: argparse.Namespace) -> None:
    with Side("udaf") as ours:
        ours.ask(query="q1", source=data.file(FOLDER, "plain", "parquet", copies=10))
        print(f"\nq1 of 100 million rows from Parquet peaks at {ours.peak_megabytes():.0f} MB")
    source = data.file(FOLDER, "plain", "parquet")
    for query, megabytes in [("q10", 256), ("median", 32)]:
        with Side("udaf") as limited, Side("udaf") as unlimited:
            request = {"query": query, "source": source, "output": str(ANSWER)}
            runs = [
                partial(limited.ask, **request, memory=megabytes << 20),
                partial(unlimited.ask, **request),
            ]
            runs[0]()
            check(ANSWER, query, source)
            report(f"{query} under {megabytes} MB, to unlimited", in_turn(options.rounds, runs))
            peaks = limited.peak_megabytes(), unlimited.peak_megabytes()
            print(f"  peaks at {peaks[0]:.0f} MB, and at {peaks[1]:.0f} MB unlimited")


def report(title: str, times: list[list[float]]) -> None:
    own, other = times
    print(
        f"{title:<40}{median(own):7.3f} s {median(other):7.3f} s  ratio {ratio(own, other):.2f}",
        flush=True,
    )


def draw(ratios: dict[str, float], path: str) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.bar(list(ratios), list(ratios.values()), color="#3b6ea8"), fmt="%.2f")
    axes.axhline(1, color="#555555", linestyle="--", label="the fastest peer")
    axes.set(ylabel="time, as a share of the peer's", ylim=(0, max(1.25, *ratios.values())))
    axes.legend(frameon=False, loc="upper right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parts = {part.__name__: part for part in (queries, keys, files, everyday, scaling, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--chart", metavar="FILE", help="draw the ratios of the queries")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    FOLDER.mkdir(parents=True, exist_ok=True)
    our_program()
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
