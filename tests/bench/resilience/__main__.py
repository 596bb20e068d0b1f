"""Loads a platform on loopback, breaks it, and checks every scan that it acknowledged.

    cargo build --release --workspace
    python3 tests/bench/resilience [SCENARIO...]

It exits with 1 if any check fails. Linux only. `fleet` and `pages` need PostgreSQL's programs, and
`fleet` needs SeaweedFS's `weed` too.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import pages
import scenarios
from programs import Bench

SCENARIOS: dict[str, Callable[[Bench], None]] = {
    "fleet": scenarios.fleet,
    "sqlite": scenarios.sqlite,
    "full-disk": scenarios.full_disk,
    "embedded": scenarios.embedded,
    "pages": pages.pages,
}
# The full disk is a tmpfs, in a mount namespace that ends with the scenario.
IN_NAMESPACE = "GOOSY_BENCH_IN_NAMESPACE"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("scenario", nargs="*", help=", ".join(SCENARIOS))
    parser.add_argument("--bin", type=Path, default=Path("target/release"))
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--findings", type=int, default=100_000)
    args = parser.parse_args()
    if unknown := set(args.scenario) - set(SCENARIOS):
        parser.error(f"no scenario {min(unknown)}")

    failed = False
    for name in args.scenario or SCENARIOS:
        if name == "full-disk" and IN_NAMESPACE not in os.environ:
            again = [sys.executable, sys.argv[0], name, f"--bin={args.bin}"]
            command = ["unshare", "-rm", *again, f"--scans={args.scans}"]
            environment = os.environ | {IN_NAMESPACE: "1"}
            failed |= subprocess.call(command, env=environment) != 0
            continue
        print(f"== {name} (load average {os.getloadavg()[0]:.1f})", flush=True)
        with tempfile.TemporaryDirectory(prefix="goosy-bench") as folder:
            bench = Bench(args.bin.resolve(), Path(folder), args.scans, args.findings)
            with bench.cleanup:
                SCENARIOS[name](bench)
            if bench.failed:
                bench.print_logs()
            failed |= bench.failed
    return int(failed)


sys.exit(main())
