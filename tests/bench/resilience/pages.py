"""How long a page takes, of one scan with very many findings."""

import random
import statistics
import string
import time

from load import INJECTION, Api
from programs import Bench, Platform, Postgres

PER_FILE = 100
REQUESTS = 200
TARGET_MS = 20


def pages(bench: Bench) -> None:
    files = {}
    for number in range(bench.findings // PER_FILE):
        tokens = (f'T{n} = "{token()}"\n' for n in range(PER_FILE - 1))
        files[f"d{number % 10}/f{number}.py"] = INJECTION + "".join(tokens)
    for name in ["SQLite", "PostgreSQL"]:
        postgres = Postgres(bench) if name == "PostgreSQL" else None
        store = postgres.variables if postgres else {}
        platform = Platform(bench, bench.folder / name, store)
        server, port = platform.serve(1)
        api, began = Api([port], platform.token), time.monotonic()
        scan = api.wait(api.start("large", files, "large"))
        total, elapsed = scan["summary"]["total"], time.monotonic() - began
        bench.check(
            total == bench.findings,
            f"{name}: {total} findings were found and stored in {elapsed:.1f} s",
        )
        if postgres:
            postgres.vacuum()
        route = f"/scans/{scan['scan_id']}/findings"
        for query in ["", "kind=code", "severity=high", "status=new", "path=d3"]:
            measure(bench, api, route, query)
        began, backup = time.monotonic(), bench.folder / "backup"
        platform.run("backup", str(backup))
        bench.note(
            f"a backup takes {time.monotonic() - began:.1f} s "
            f"and {backup.stat().st_size / 2**20:.0f} MiB"
        )
        server.kill()
        if not store:
            stored = (bench.folder / name).rglob("goosy.db")
            size = sum(it.stat().st_size for it in stored)
            bench.note(f"the database takes {size / 2**20:.0f} MiB")


def measure(bench: Bench, api: Api, route: str, query: str) -> None:
    """Pages of 100 at random offsets, over HTTP and until their JSON is parsed."""
    total, times = api.send("GET", f"{route}?{query}")["total"], []
    for _ in range(REQUESTS):
        offset, began = random.randrange(max(total - 99, 1)), time.perf_counter()
        page = api.send("GET", f"{route}?offset={offset}&{query}")
        times.append((time.perf_counter() - began) * 1000)
        if len(page["findings"]) != min(total, 100):
            raise SystemExit(f"the page at {offset} of {query!r} is short")
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    bench.check(
        total > 0 and median < TARGET_MS,
        f"{query or 'no filter':14} {total:6} match: "
        f"{median:.1f} ms at the median, {slow:.1f} ms at the 95th percentile",
    )


def token() -> str:
    """Shaped like one of GitHub's."""
    letters = random.choices(string.ascii_letters + string.digits, k=36)
    return "ghp" + "_" + "".join(letters)
