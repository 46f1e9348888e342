"""Build plus search beside the fastest libraries, with the answers checked.

Prints the tables of docs/speed.md. The real data comes from the folder that NEARKIN_DATA names.
The exit status is 1 if one of our answers is wrong.
"""

import argparse
import pickle
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks.peers import NEARKIN, PEERS
from benchmarks.timing import best_time, duration, machine, print_table
from benchmarks.trials import Trial, Work, checked_queries, full_trial, rough_trial
from benchmarks.workloads import LINES, Line, wine_with_quality
from nearkin import Index
from nearkin.search import within
from nearkin.search.threads import thread_count

PREDICT_TARGET = 30
SECONDS_FOR_A_FULL_RUN = 60


@dataclass(frozen=True)
class Result:
    line: Line
    engine: str
    operations: int | None
    """What a matrix product of all queries and rows would take, where one would serve."""
    exact: bool
    trials: dict[str, Trial]
    agreement: dict[str, float]

    def times_as_fast(self, name):
        return self.trials[name].seconds / self.trials["nearkin"].seconds


def measure(line, peers, file):
    X, Q = line.load()
    file.write_bytes(pickle.dumps((X, Q)))
    work = Work(file, line.k, line.metric, line.with_build, thread_count(None))
    index = Index(X, line.metric)
    exact, right_rows = check(index, line, X, Q)

    rough = [(trial, peer) for peer in peers if (trial := rough_trial(peer, work))]
    rough.sort(key=lambda entry: entry[0].seconds)
    # A rough time may flatter us, so each peer that could be the fastest gets a full one.
    trials = {}
    for trial, peer in rough:
        if peer.name not in trials:
            contends = trial.seconds <= min(1.3 * rough[0][0].seconds, SECONDS_FOR_A_FULL_RUN)
            trials[peer.name] = full_trial(peer, work, trial.label) if contends else trial
    full_trial(NEARKIN, work._replace(file=sample_of(X, file)), "auto")
    trials["nearkin"] = full_trial(NEARKIN, work, "auto")

    agreement = {
        name: np.mean([np.isin(*pair) for pair in zip(trial.rows, right_rows, strict=True)])
        for name, trial in trials.items()
    }
    by_product = line.metric != "manhattan" and not sparse.issparse(X) and Q is not None
    operations = 2 * X.size * len(Q) if by_product else None
    return Result(line, repr(index).split()[-2], operations, exact, trials, agreement)


def sample_of(X, file):
    """Work that is just enough to load our kernels, so that they are not counted as memory."""
    small = file.with_suffix(".small")
    small.write_bytes(pickle.dumps((X[:200], X[:20])))
    return small


def check(index, line, X, Q):
    """Whether a sample of our answers is the plain scan's, and the rows that a peer may give."""
    which = checked_queries((X if Q is None else Q).shape[0])
    queries, groups = (X[which], (np.arange(len(X)), which)) if Q is None else (Q[which], None)
    expected = Index(X, line.metric, engine="scan").search(queries, line.k, groups)
    found = index.search(Q, line.k)
    exact = all(np.array_equal(a[which], b) for a, b in zip(found, expected, strict=True))
    table = within(index, queries, expected[0][:, -1])
    return exact, np.split(table.rows, table.offsets[1:-1])


def predict_one_row():
    """Summary lines for one row of wine, beside scikit-learn as it comes and at its best."""
    from sklearn import neighbors

    from nearkin import KNeighborsClassifier

    X, y = wine_with_quality()
    rows = X[5_197:5_497, None]

    def seconds(model):
        model.fit(X[:5_197], y[:5_197]).predict(rows[0])
        return best_time(lambda: [model.predict(row) for row in rows])[0] / len(rows)

    ours = seconds(KNeighborsClassifier())
    theirs = {
        algorithm: seconds(neighbors.KNeighborsClassifier(algorithm=algorithm))
        for algorithm in ("auto", "brute", "ball_tree")
    }

    def line(algorithm):
        ratio = theirs[algorithm] / ours
        peer = f"scikit-learn ({algorithm})", duration(theirs[algorithm])
        outcome = (
            f"{ratio:.1f}",
            verdict(ratio, PREDICT_TARGET if algorithm == "auto" else None),
            "",
        )
        return ["`predict` on one wine row", 5, "tiled", duration(ours), *peer, *outcome]

    return [*map(line, dict.fromkeys(["auto", min(theirs, key=theirs.get)]))]


@cache
def sgemm_rate():
    square = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / best_time(lambda: square @ square)[0]


def title(line):
    metric = "" if line.metric == "euclidean" else f", {line.metric}"
    return line.name + metric + ("" if line.with_build else ", search only")


def verdict(ratio, target):
    if target is None:
        return "" if ratio >= 1 else "**lost**"
    return f"{target}" if ratio >= target else f"{target}, **missed**"


def summary(result):
    ours, line = result.trials["nearkin"], result.line
    cells = [title(line), line.k, result.engine, duration(ours.seconds)]
    if not result.exact:
        cells[-1] += " **WRONG**"
    if rivals := [name for name in result.trials if name != "nearkin"]:
        rival = min(rivals, key=result.times_as_fast)
        ratio, theirs = result.times_as_fast(rival), result.trials[rival]
        cells += [f"{rival} ({theirs.label})", duration(theirs.seconds)]
        cells += [f"{ratio:.1f}", verdict(ratio, line.target)]
    else:
        cells += [""] * 4
    rate = result.operations and result.operations / ours.seconds
    return [*cells, f"{rate / sgemm_rate():.0%}" if rate and result.engine != "tree" else ""]


def detail(result, name):
    if (trial := result.trials.get(name)) is None:
        return ""
    parts = [] if name == "nearkin" else [f"{'~' * trial.scaled}{result.times_as_fast(name):.1f}"]
    if result.agreement[name] < 1:
        parts.append(f"{result.agreement[name]:.1%} right")
    return ", ".join([*parts, f"{trial.megabytes:.0f} MB"])


def installed(peer):
    try:
        return version(peer.package)
    except PackageNotFoundError:
        return None


def main():
    keys, names = [line.key for line in LINES], list(dict.fromkeys(peer.name for peer in PEERS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", nargs="+", choices=[*keys, "predict", "targets"])
    parser.add_argument("--peers", nargs="*", choices=names, default=names)
    options = parser.parse_args()
    wanted = set(options.lines or [*keys, "predict"])
    if "targets" in wanted:
        wanted |= {"predict", *(line.key for line in LINES if line.target)}
    asked = [peer for peer in PEERS if peer.name in options.peers]
    peers = [peer for peer in asked if installed(peer)]

    results, extra = [], []
    with tempfile.TemporaryDirectory() as folder:
        for key in [*keys, "predict"]:
            try:
                if key == "predict" and key in wanted:
                    extra = predict_one_row()
                elif key in wanted:
                    print(f"Timing {key}", file=sys.stderr)
                    results.append(measure(LINES[keys.index(key)], peers, Path(folder, "work")))
            except FileNotFoundError as error:
                print(f"Skipped {key}: {error}", file=sys.stderr)

    versions = dict.fromkeys(f"{peer.package} {installed(peer) or 'absent'}" for peer in asked)
    print(f"{machine()}. SGEMM: {sgemm_rate() / 1e9:.0f} GFLOP/s.\nPeers: {', '.join(versions)}.\n")
    heading = "Work,k,Engine,nearkin,Fastest peer,Its time,Times as fast,Target,Of SGEMM"
    print_table(heading.split(","), [*map(summary, results), *extra])
    columns = ["nearkin", *dict.fromkeys(peer.name for peer in peers)]
    details = [[title(r.line), r.line.k, *(detail(r, name) for name in columns)] for r in results]
    print_table(["Work", "k", *columns], details)
    return 0 if all(result.exact for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
