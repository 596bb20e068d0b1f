"""How long a page takes, of one scan with very many findings."""

import http.client
import random
import re
import statistics
import string
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from load import INJECTION, Api
from programs import LOOPBACK, Bench, Platform, Postgres

PER_FILE = 100
REQUESTS = 200
TARGET_MS = 20
API_QUERIES = [
    "",
    "kind=code",
    "severity=high",
    "status=new",
    "change=new",
    "path=d3",
    "path=d3&kind=secret&status=new",
]
DASHBOARD_QUERIES = ["", "kind=code", "status=any", "q=d3/f"]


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
        first = api.send("GET", route)["findings"]
        for query in [*API_QUERIES, f"rule_id={first[-1]['rule_id']}"]:
            measure_api(bench, api, route, query)
        browser = Browser(api, port)
        for query in DASHBOARD_QUERIES:
            measure_list(bench, browser, query)
        measure_finding(bench, browser, api, route)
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


class Browser:
    """Reads the dashboard, which it enters by a link."""

    def __init__(self, api: Api, port: int) -> None:
        self.connection = http.client.HTTPConnection(LOOPBACK, port)
        link = urlsplit(api.send("POST", "/dashboard/link")["url"])
        self.connection.request("GET", f"{link.path}?{link.query}")
        entry = self.connection.getresponse()
        entry.read()
        self.cookie = entry.headers["set-cookie"].split(";")[0]

    def total(self, path: str) -> int:
        """The length of the list that the page says it is part of."""
        self.connection.request("GET", path, headers={"cookie": self.cookie})
        page = self.connection.getresponse().read().decode()
        if found := re.search(r"\d of (\d+)<", page):
            return int(found[1])
        raise SystemExit(f"{path} shows no finding")


def measure_api(bench: Bench, api: Api, route: str, query: str) -> None:
    """Pages of 100 at random offsets, over HTTP and until their JSON is parsed."""
    total = api.send("GET", f"{route}?{query}")["total"]

    def read() -> None:
        offset = random.randrange(max(total - 99, 1))
        page = api.send("GET", f"{route}?offset={offset}&{query}")
        if len(page["findings"]) != min(total, 100):
            raise SystemExit(f"the page at {offset} of {query!r} is short")

    measure(bench, f"API, {query or 'no filter'}", total, read)


def measure_list(bench: Bench, browser: Browser, query: str) -> None:
    """Random pages of the project's list, which have 50 findings each."""
    total = browser.total(f"/projects/1?{query}")

    def read() -> None:
        page = random.randint(1, max(total // 50, 1))
        browser.total(f"/projects/1?page={page}&{query}")

    measure(bench, f"dashboard, {query or 'no filter'}", total, read)


def measure_finding(bench: Bench, browser: Browser, api: Api, route: str) -> None:
    """The pages of random findings, each of which knows its neighbours in the list."""
    offsets = random.choices(range(bench.findings), k=REQUESTS)
    found = [api.send("GET", f"{route}?offset={it}&limit=1") for it in offsets]
    paths = [f"/projects/1/findings/{it['findings'][0]['id']}" for it in found]
    total = browser.total(paths[0])
    measure(bench, "dashboard, one finding", total, lambda: browser.total(paths.pop()))


def measure(bench: Bench, what: str, total: int, read: Callable[[], object]) -> None:
    times = []
    for _ in range(REQUESTS):
        began = time.perf_counter()
        read()
        times.append((time.perf_counter() - began) * 1000)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    bench.check(
        total > 0 and median < TARGET_MS,
        f"{what:36} {total:6} match: "
        f"{median:.1f} ms at the median, {slow:.1f} ms at the 95th percentile",
    )


def token() -> str:
    """Shaped like one of GitHub's."""
    letters = random.choices(string.ascii_letters + string.digits, k=36)
    return "ghp" + "_" + "".join(letters)
