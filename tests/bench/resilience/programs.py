"""The programs that a scenario starts. Each listens on loopback only, and ends with the scenario."""

import os
import random
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

LOOPBACK = "127.0.0.1"
Variables = dict[str, str]


@dataclass
class Bench:
    """One scenario's settings, folder and verdict."""

    programs: Path
    folder: Path
    scans: int
    findings: int
    cleanup: ExitStack = field(default_factory=ExitStack)
    failed: bool = False

    def check(self, holds: bool, what: str) -> None:
        print(f"{'ok    ' if holds else 'FAILED'} {what}", flush=True)
        self.failed |= not holds

    def note(self, what: str) -> None:
        print(f"       {what}", flush=True)

    def print_logs(self) -> None:
        for log in sorted(self.folder.glob("*.log")):
            print(log.name, *log.read_text().splitlines()[-10:], sep="\n  ")


class Process:
    def __init__(
        self, bench: Bench, name: str, command: list[str], variables: Variables
    ) -> None:
        self.command, self.variables = command, variables
        self.log = bench.folder / f"{name}.log"
        self.start()
        bench.cleanup.callback(self.kill)

    def start(self) -> None:
        with self.log.open("a") as log:
            self.child = subprocess.Popen(
                self.command, env=self.variables, stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()

    def restart(self) -> None:
        self.kill()
        self.start()

    def mebibytes(self) -> float:
        return resident([str(self.child.pid)])

    def engines_mebibytes(self) -> float:
        engines: list[str] = []
        for children in Path(f"/proc/{self.child.pid}/task").glob("*/children"):
            with suppress(OSError):
                engines += children.read_text().split()
        return resident(engines)


class Platform:
    """A store with one team, and the processes that are started on it."""

    def __init__(self, bench: Bench, data: Path, store: Variables) -> None:
        self.bench, self.started = bench, 0
        self.program = str(bench.programs / "goosy-platform")
        self.variables = store | {
            "GOOSY_DATA_DIR": str(data),
            "GOOSY_OFFLINE": "1",
            "GOOSY_LOG_LEVEL": "warn",
            "GOOSY_RETENTION_SCANS": "1000000",
            # One team stands for many here.
            "GOOSY_TEAM_SCANS_PER_MINUTE": "0",
            "GOOSY_TEAM_REQUESTS_PER_SECOND": "0",
        }
        self.run("user", "add", "bench", stdin=secrets.token_hex())
        scopes = "--scopes=scan:read,scan:write,findings:write"
        self.token = self.run("token", "create", "--user=bench", scopes).strip()

    def run(self, *args: str, stdin: str = "") -> str:
        command = [self.program, *args]
        return subprocess.check_output(
            command, env=self.variables, input=stdin, text=True
        )

    def start(self, *args: str) -> Process:
        self.started += 1
        name, variables = f"{args[0]}-{self.started}", self.variables
        if "GOOSY_DATABASE_URL" in variables:
            # As on a machine of its own.
            variables = variables | {"GOOSY_DATA_DIR": str(self.bench.folder / name)}
        return Process(self.bench, name, [self.program, *args], variables)

    def serve(self, workers: int) -> tuple[Process, int]:
        port = free_port()
        server = self.start(
            "serve", f"--listen={LOOPBACK}:{port}", f"--workers={workers}"
        )
        wait_until(lambda: is_listening(port), "a server listens")
        return server, port


class Postgres:
    """A new cluster, with PostgreSQL's default settings: commits are flushed."""

    def __init__(self, bench: Bench) -> None:
        self.port, self.home = free_port(), bench.folder / "postgres"
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
        self.program = str(installed[-1]) if installed else need("pg_ctl")
        self.user = "postgres" if os.geteuid() == 0 else None
        self.home.mkdir()
        if self.user:
            bench.folder.chmod(0o711)
            shutil.chown(self.home, self.user)
        self.control("init", "-o", "--auth=trust --username=goosy --encoding=UTF8")
        self.start()
        bench.cleanup.callback(self.control, "stop", "--mode=immediate")
        url = f"postgres://goosy@{LOOPBACK}:{self.port}/postgres"
        self.variables = {"GOOSY_DATABASE_URL": url}

    def control(self, *args: str) -> None:
        command = [self.program, "--silent", "-D", str(self.home / "data"), *args]
        subprocess.check_call(command, user=self.user, cwd="/")

    def start(self) -> None:
        options = f"-h {LOOPBACK} -p {self.port} -k ''"
        self.control("start", f"--log={self.home / 'log'}", "-o", options)

    def vacuum(self) -> None:
        """What autovacuum does within a minute of a large scan."""
        program = Path(self.program).with_name("vacuumdb")
        address = self.variables["GOOSY_DATABASE_URL"]
        subprocess.check_call([program, "--quiet", "--analyze", "--dbname", address])

    def restart(self, mode: str, pause: float) -> None:
        self.control("stop", f"--mode={mode}")
        time.sleep(pause)
        self.start()


def start_s3(bench: Bench) -> Variables:
    """Starts SeaweedFS, and gives the variables that name a bucket of it."""
    home, port = bench.folder / "s3", free_port()
    home.mkdir()
    keys = {"AWS_ACCESS_KEY_ID": "goosy", "AWS_SECRET_ACCESS_KEY": secrets.token_hex()}
    command = [need("weed"), "server", "-s3", f"-dir={home}", f"-ip={LOOPBACK}"]
    command += ["-master.telemetry=false", "-master.peers=none", "-volume.max=64"]
    command += ["-master.volumeSizeLimitMB=64", "-s3.port.iceberg=0"]
    command += [f"-{it}.localSocket={home / it}" for it in ["filer", "s3"]]
    command += [f"-s3.port={port}", f"-s3.port.grpc={free_port()}"]
    for part in ["master", "volume", "filer"]:
        command += [f"-{part}.port={free_port()}", f"-{part}.port.grpc={free_port()}"]
    Process(bench, "weed", command, keys)
    endpoint = f"http://{LOOPBACK}:{port}"
    create = ["curl", "--silent", "--fail", "--noproxy", "*", "--request", "PUT"]
    create += ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", ":".join(keys.values())]
    create += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    wait_until(lambda: subprocess.call([*create, f"{endpoint}/goosy"]) == 0, "S3 is up")
    return keys | {"GOOSY_BLOB_URL": "s3://goosy", "AWS_ENDPOINT_URL": endpoint}


def resident(pids: list[str]) -> float:
    """Their memory, in MiB."""
    pages = 0
    for pid in pids:
        with suppress(OSError):
            pages += int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def need(program: str) -> str:
    if found := shutil.which(program):
        return found
    raise SystemExit(f"this scenario needs {program} on PATH")


def free_port() -> int:
    """Below those that the system hands out, so that no client takes it during a restart."""
    while True:
        port = random.randrange(10_000, 32_000)
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def wait_until(holds: Callable[[], bool], what: str, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise SystemExit(f"it never came about that {what}")
        time.sleep(0.05)
