"""Every benchmark, or those named, one after another and each in a process of its own.

python -m benchmarks [NAME ...]
"""

import subprocess
import sys

NAMES = [
    *("search", "engines", "approximate", "saving", "footprint", "tensors", "gpu", "cluster"),
    *("reading", "tuning", "training", "growth", "map", "editing", "serving"),
    *("libraries", "audit", "accuracy", "decisions"),
    *("unlabelled", "vectors", "drop_ins", "matching"),
]

failed = []
for name in sys.argv[1:] or NAMES:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
