"""Threads, forks, Ctrl-C, other processors and the cache of compiled kernels."""

import multiprocessing
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import joblib
import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import nearkin
from nearkin import Index
from nearkin.search import threads
from nearkin.search.kernels import jit
from nearkin.search.kernels.vectors import SHAPE, tile_shape
from tests.search.checks import assert_same

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

X = np.random.default_rng(0).normal(size=(4000, 8))
ROOT = Path(__file__).parents[2]

# The cheapest kernel to compile. It prints the length of (3, 4), after any news of compiling.
ONE_KERNEL = """
    import logging, sys, numpy as np
    from nearkin.search.matrices import dense_rows
    logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(message)s")
    power, length = dense_rows(np.array([[3, 4]], "{dtype}"), as_units=True).lengths[0]
    print(length / power)
"""
COMPILED, LOADED = "Compiling the search kernels (first run only)\n5.0\n", "5.0\n"


def start(script, **variables):
    command = [sys.executable, "-c", dedent(script)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.Popen(command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, text=True)


def output_of(process):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == 0
    return output


@pytest.fixture
def installed(tmp_path):
    """A private copy of the package, with nothing cached."""
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(nearkin.__file__).parent, tmp_path / "nearkin", ignore=ignore)
    return tmp_path


@pytest.fixture(params=["auto", "torch"])
def index(request):
    if request.param == "torch":
        torch = request.getfixturevalue("torch")
        torch.ones(10**6).sum()  # This starts the OpenMP threads that a forked child lacks.
    return Index(X, engine=request.param)


def test_eight_threads_search_at_once(index):
    expected = index.search(None, 5)
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(lambda _: index.search(None, 5), range(16)):
            assert_same(found, expected)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_searches(index):
    expected = index.search(None, 5)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_same(index.search(None, 5), expected), daemon=True
    )
    child.start()
    child.join(timeout=120)
    assert child.exitcode == 0


@posix_only
@pytest.mark.parametrize("settings", ["n_jobs=1", "metric='minkowski', p=2.5"])
def test_ctrl_c_ends_a_long_search(settings):
    process = start(f"""
        import signal, numpy as np, nearkin
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).random((500_000, 16))
        index = nearkin.Index(X, {settings})
        index.search(X[:1], 5)
        try:
            print("searching", flush=True)
            index.search(None, 5)
        except KeyboardInterrupt:
            print("stopped")
    """)
    try:
        assert process.stdout.readline() == "searching\n"
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        # The process has to end too, which it cannot while a thread is still in a kernel.
        assert process.communicate(timeout=5)[0] == "stopped\n"
    finally:
        process.kill()


def test_a_failed_batch_cancels_the_others():
    started = []

    def task(span):
        started.append(span)
        raise MemoryError

    workload = threads.Workload(count=1000, largest_batch=1, granule=1, nanoseconds=1e9)
    with pytest.raises(MemoryError):
        threads.run_batches(task, workload, n_jobs=2)
    assert workload.cancelled[0]
    assert len(started) <= 2


def test_a_small_search_starts_no_thread(monkeypatch):
    monkeypatch.setattr(threads, "Thread", None)
    assert Index(X).search(X[:1], 5)[1][0, 0] == 0


def test_limits_on_threads_are_kept():
    with threadpool_limits(1):
        assert (threads.thread_count(None), threads.thread_count(-1)) == (1, 1)
        assert threads.thread_count(3) == 3
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        jobs = [joblib.delayed(threads.thread_count)(None)] * 2
        assert joblib.Parallel(2)(jobs) == [1, 1]


def test_an_index_loads_no_frame_library_and_no_scikit_learn():
    script = """
        import sys, nearkin
        nearkin.Index
        print(sorted({"polars", "pandas", "narwhals", "sklearn"} & set(sys.modules)))
    """
    assert output_of(start(script)) == "[]\n"


@pytest.mark.parametrize(
    ("triple", "features", "registers"),
    [
        ("x86_64-linux", "+avx,+avx512f", 32),
        ("x86_64-linux", "+avx,-avx512f", 16),
        ("x86_64-linux", "", 16),
        ("arm64-apple", "+neon", 32),
    ],
)
def test_a_tile_and_its_operands_fit_the_registers(triple, features, registers):
    shape = tile_shape(triple, features)
    assert registers / 2 < shape.height * shape.vectors + shape.vectors + 2 <= registers
    assert shape.lanes * shape.vectors < 64, "a panel's hits must fit one integer"


@pytest.mark.skipif(platform.machine() != "x86_64" or SHAPE.lanes < 8, reason="needs AVX2")
@pytest.mark.parametrize(
    ("cpu", "features", "lanes"), [("haswell", "+avx,+avx2,+fma", 8), ("generic", "", 4)]
)
def test_narrower_processors_give_the_same_answers(cpu, features, lanes):
    script = """
        import numpy as np
        from nearkin.search.kernels.vectors import SHAPE
        from tests.search.checks import FAST_METRICS, check_every_engine
        rng = np.random.default_rng(0)
        X = rng.normal(size=(611, 7)).round(1) + 100
        for metric in FAST_METRICS:
            check_every_engine(X, None, 9, metric, scans=False)
            check_every_engine(X * (rng.random(X.shape) < 0.2), X[:11], 9, metric, scans=False)
        print(SHAPE.lanes)
    """
    assert output_of(start(script, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features)) == f"{lanes}\n"


def test_the_cache_serves_only_code_that_is_current_and_whole(installed):
    cache = installed / "cache"

    def run(*dtypes):
        scripts = [ONE_KERNEL.format(dtype=dtype) for dtype in dtypes]
        processes = [start(s, PYTHONPATH=installed, NUMBA_CACHE_DIR=cache) for s in scripts]
        return [output_of(process) for process in processes]

    assert run("f4", "i2") == [COMPILED, COMPILED]
    assert run("f4", "i2") == [LOADED, LOADED]
    with (installed / "nearkin/search/kernels/arrays.py").open("a") as another_file:
        another_file.write("# changed\n")
    assert run("f4") == [COMPILED]
    (entry,) = cache.rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[:100])
    assert run("f4") == [COMPILED]


@posix_only
def test_kernels_run_where_no_cache_folder_can_be_written(installed):
    # A file in the folder's place stops even the superuser.
    blocked = installed / "nearkin/search/kernels/__pycache__"
    blocked.touch()
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], blocked)
    process = start(ONE_KERNEL.format(dtype="f8"), PYTHONPATH=installed, **places)
    assert output_of(process) == COMPILED
    assert not list(installed.rglob("*.kernel"))


def test_numba_disable_jit_applies_to_all_but_the_kernels(tmp_path):
    script = """
        import numba, nearkin
        distances, rows = nearkin.Index([[0, 0], [3, 4]], engine="scan").search(None, 1)
        print(*distances.ravel(), *rows.ravel(), type(numba.njit(lambda: 0)).__name__)
    """
    process = start(script, NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path)
    assert output_of(process) == "5.0 5.0 1 0 function\n"


@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.caching.CompileResultCacheImpl",
        "result = numba.core.compiler.CompileResult; del result._rebuild, result._reduce",
        "from nearkin.search.kernels.cache import KernelCache as c; del c.save_overload",
    ],
    ids=["no folder finder", "no serialising", "another method"],
)
def test_a_change_to_numbas_cache_costs_only_time(change):
    script = f"import numba\n{change}\n{dedent(ONE_KERNEL.format(dtype='f8'))}"
    assert output_of(start(script)).endswith(LOADED)


def test_a_routine_keeps_its_order_of_operations_whoever_calls_it_first():
    tenth = jit.inlined(lambda value: value * 0.3 / 3)

    @jit.summing_routine
    def reordered(value):
        return tenth(value)

    assert numba.njit(lambda value: reordered(value))(10.0) == 1
    assert "reassoc" not in "".join(tenth.inspect_llvm().values())
