"""What is done to a platform while its clients scan."""

import errno
import json
import random
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from load import Load, flawed, sample
from programs import Bench, Platform, Postgres, start_s3, wait_until

CLIENTS = 50
# Memory is level if it ends within this factor of where it stood after the first fifth.
LEVEL = 1.25


def fleet(bench: Bench) -> None:
    """Two servers and three workers on PostgreSQL and S3: first left alone, then not."""
    postgres = Postgres(bench)
    store = postgres.variables | start_s3(bench)
    platform = Platform(bench, bench.folder / "data", store)
    (server, port), (doomed_server, other_port) = platform.serve(0), platform.serve(0)
    worker, *doomed_workers = (platform.start("worker") for _ in range(3))
    bench.note("left alone:")
    Load(bench, CLIENTS, [port, other_port], platform.token).audit()

    bench.note("with 12 SIGKILLs of workers, 3 of a server, 2 restarts of PostgreSQL:")
    load = Load(bench, CLIENTS, [port, other_port], platform.token)
    # These two are never killed, so that a leak would show.
    memory: dict[str, list[float]] = {
        "server": [],
        "worker": [],
        "worker's engines": [],
    }
    for step in range(1, 21):
        wait_until(lambda: load.has_reached(step / 20), "the scans go on")  # noqa: B023
        if step % 4 == 0:
            sizes = [server.mebibytes(), worker.mebibytes(), worker.engines_mebibytes()]
            for samples, size in zip(memory.values(), sizes):
                samples.append(size)
        if step in (3, 9, 15):
            doomed_server.restart()
        elif step == 6:
            postgres.restart("immediate", pause=2)
        elif step == 12:
            postgres.restart("fast", pause=20)
        elif step <= 17:
            doomed_workers[step % 2].restart()
    load.audit()
    logs = "".join(log.read_text() for log in bench.folder.glob("worker-*.log"))
    takeovers = logs.count("taking over a scan")
    bench.check(takeovers > 0, f"{takeovers} scans were taken over from a dead worker")
    for name, samples in memory.items():
        figures = ", ".join(f"{it:.0f}" for it in samples)
        is_level = 0 < samples[-1] <= samples[0] * LEVEL
        bench.check(is_level, f"MiB of a {name}, at each fifth: {figures}")


def sqlite(bench: Bench) -> None:
    """One server with its workers: first left alone, then killed at random moments."""
    data = bench.folder / "data"
    platform = Platform(bench, data, {})
    server, port = platform.serve(2)
    bench.note("left alone:")
    Load(bench, CLIENTS, [port], platform.token).audit()
    own, engines = server.mebibytes(), server.engines_mebibytes()
    bench.note(f"the server then takes {own:.0f} MiB, and its engines {engines:.0f}")

    shares = sorted(random.uniform(0.02, 0.95) for _ in range(20))
    bench.note(f"with {len(shares)} SIGKILLs:")
    load, acknowledged = Load(bench, CLIENTS, [port], platform.token), 0
    for share in shares:
        # A scan that is running at three deaths in a row fails by design, as their likely cause.
        share = max(share, (acknowledged + 4) / bench.scans)
        wait_until(lambda: load.has_reached(min(share, 1)), "the scans go on")  # noqa: B023
        time.sleep(random.uniform(0, 0.1))
        server.restart()
        acknowledged = len(load.scans)
    load.audit()
    server.kill()
    check_integrity(bench, data)


def full_disk(bench: Bench) -> None:
    """The disk fills up under a server, which is killed too before there is room again."""
    disk = bench.folder / "disk"
    disk.mkdir()
    subprocess.check_call(["mount", "-t", "tmpfs", "-o", "size=256m", "tmpfs", disk])
    bench.cleanup.callback(subprocess.check_call, ["umount", "--lazy", disk])
    platform = Platform(bench, disk, {})
    server, port = platform.serve(2)
    load = Load(bench, CLIENTS, [port], platform.token)
    for share in (0.2, 0.5, 0.7):
        wait_until(lambda: load.has_reached(share), "the scans go on")  # noqa: B023
        errors = server.log.read_text().count("disk is full")
        fill(disk / "ballast")
        wait_until(
            lambda: server.log.read_text().count("disk is full") > errors + 10,  # noqa: B023
            "the server meets the full disk",
            seconds=60,
        )
        if share == 0.5:
            server.kill()
        (disk / "ballast").unlink()
        if share == 0.5:
            server.start()
    load.audit()
    refused = server.log.read_text().count("disk is full")
    bench.note(f"the disk was full 3 times, and {refused} writes failed")
    server.kill()
    check_integrity(bench, disk)


def embedded(bench: Bench) -> None:
    """Eight clients, each with a platform inside it, start at once on a new data directory."""
    clients, rounds, data = 8, 10, bench.folder / "data"
    variables = {
        "GOOSY_DATA_DIR": str(data),
        "GOOSY_CONFIG": str(bench.folder / "config.json"),
        "GOOSY_OFFLINE": "1",
        "GOOSY_PROJECT": "shared",
        "HOME": str(bench.folder / "home"),
    }

    def is_right(number: int) -> bool:
        root = bench.folder / f"project-{number}"
        root.mkdir()
        for name, text in sample(number).items():
            (root / name).write_text(text)
        command = [f"{bench.programs}/goosy-mcp", "scan", "--format=json", str(root)]
        run = subprocess.run(command, env=variables, capture_output=True, check=False)
        if run.returncode != bool(flawed(number)):
            bench.note(run.stderr.decode())
            return False
        findings = json.loads(run.stdout)["findings"]
        return sorted(it["path"] for it in findings) == flawed(number)

    began = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        right = sum(pool.map(is_right, range(clients * rounds)))
    bench.check(
        right == clients * rounds,
        f"{right} of {clients * rounds} scans, {clients} at once, have exactly their "
        f"findings ({time.monotonic() - began:.1f} s)",
    )
    check_integrity(bench, data)


def fill(ballast: Path) -> None:
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise


def check_integrity(bench: Bench, data: Path) -> None:
    with closing(sqlite3.connect(data / "platform/goosy.db")) as db:
        (verdict,) = db.execute("PRAGMA integrity_check").fetchone()
    bench.check(verdict == "ok", f"SQLite's integrity check: {verdict}")
