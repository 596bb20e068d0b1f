"""Clients that scan small projects whose flaws are known, and the audit of what became of them."""

import http.client
import io
import json
import random
import statistics
import tarfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from programs import LOOPBACK, Bench

BOUNDARY = "a-boundary-that-no-part-holds"
# After this, a request or a scan counts as lost.
PATIENCE_SECONDS = 180
INJECTION = """\
import os
from flask import Flask, request

app = Flask(__name__)

@app.route("/ping")
def ping():
    os.system("ping " + request.args["host"])
"""


class Api:
    """Sends a request until it is answered, to one server after another, as a balancer would."""

    def __init__(self, ports: list[int], token: str) -> None:
        self.ports, self.token = ports, token
        self.connection: http.client.HTTPConnection | None = None
        self.setbacks = Counter[str]()

    def send(self, method: str, path: str, body: bytes = b"", **more: str) -> Any:
        """The JSON of the answer, which is None for a 404."""
        headers = {name.replace("_", "-"): value for name, value in more.items()}
        headers["authorization"] = f"Bearer {self.token}"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.connection = self.connection or http.client.HTTPConnection(
                LOOPBACK, random.choice(self.ports), timeout=PATIENCE_SECONDS
            )
            try:
                self.connection.request(method, f"/api/v1{path}", body, headers)
                response = self.connection.getresponse()
                answer = json.loads(response.read())
            except (OSError, http.client.HTTPException):
                self.connection.close()
                self.connection = None
                self.setbacks["no answer"] += 1
                time.sleep(0.1)
                continue
            if response.status < 300 or response.status == 404:
                return answer if response.status < 300 else None
            if not answer["error"]["retryable"]:
                raise RuntimeError(f"{method} {path}: {answer}")
            self.setbacks[str(response.status)] += 1
            time.sleep(float(response.getheader("retry-after", "0.25")))
        raise TimeoutError(f"{method} {path} got no answer")

    def start(self, project: str, files: dict[str, str], key: str) -> str:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(text.encode())
                tar.addfile(entry, io.BytesIO(text.encode()))
        head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="bundle"\r\n\r\n'
        body = head.encode() + archive.getvalue() + f"\r\n--{BOUNDARY}--\r\n".encode()
        scan = self.send(
            "POST",
            f"/scans/local?project={project}",
            body,
            content_type=f"multipart/form-data; boundary={BOUNDARY}",
            idempotency_key=key,
        )
        return str(scan["scan_id"])

    def wait(self, scan_id: str) -> Any:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            scan = self.send("GET", f"/scans/{scan_id}?wait=20")
            if not scan or scan["state"] in ("completed", "failed"):
                return scan
            if time.monotonic() > deadline:
                return None


def sample(number: int) -> dict[str, str]:
    """Ten new files, of which up to three have a flaw. Every fourth project is clean."""
    functions = "".join(f"def f{n}(x):\n    return x + {n}\n\n" for n in range(30))
    files = {f"part_{n}.py": f"# {number}.{n}\n{functions}" for n in range(10)}
    for name, path in zip(list(files), flawed(number)):
        files[path] = INJECTION + files.pop(name)
    return files


def flawed(number: int) -> list[str]:
    return [f"app_{number}_{n}.py" for n in range(number % 4)]


@dataclass
class Acknowledged:
    scan_id: str
    # What its client was told at its end, and how long after its start.
    told: Any = None
    seconds: float = 0
    is_triaged: bool = False


class Load:
    """Each client starts a scan, waits for it, triages a finding of some, and starts the next."""

    def __init__(self, bench: Bench, clients: int, ports: list[int], token: str):
        self.bench, self.began = bench, time.monotonic()
        self.scans: dict[int, Acknowledged] = {}
        self.apis = [Api(ports, token) for _ in range(clients)]
        self.auditor = Api(ports, token)
        self.run = f"{random.getrandbits(32):x}"
        self.threads = [
            threading.Thread(target=self.client, args=(index,), daemon=True)
            for index in range(clients)
        ]
        for thread in self.threads:
            thread.start()

    def client(self, index: int) -> None:
        api = self.apis[index]
        for number in range(index, self.bench.scans, len(self.apis)):
            began, key = time.monotonic(), f"{self.run}-{number}"
            files = {name: f"{text}# {key}\n" for name, text in sample(number).items()}
            scan = Acknowledged(api.start(f"{self.run}-{index}", files, key))
            self.scans[number] = scan
            scan.told, scan.seconds = api.wait(scan.scan_id), time.monotonic() - began
            if number % 4 == 1 and scan.told and scan.told["state"] == "completed":
                page = api.send("GET", f"/scans/{scan.scan_id}/findings")
                route = f"/findings/{page['findings'][0]['id']}/status"
                decision = json.dumps({"status": "triaged", "reason": key})
                scan.is_triaged = bool(api.send("POST", route, decision.encode()))

    def is_over(self) -> bool:
        return not any(thread.is_alive() for thread in self.threads)

    def has_reached(self, share: float) -> bool:
        return len(self.scans) >= share * self.bench.scans or self.is_over()

    def setbacks(self) -> Counter[str]:
        return sum((api.setbacks.copy() for api in self.apis), Counter[str]())

    def audit(self) -> None:
        """Waits for the clients, and reads every acknowledged scan again."""
        for thread in self.threads:
            thread.join()
        bench, elapsed = self.bench, time.monotonic() - self.began
        faults = Counter(self.fault(*pair) for pair in self.scans.items())
        projects = self.auditor.send("GET", "/projects")["projects"]
        ours = [it for it in projects if it["name"].startswith(self.run)]
        stored, right = sum(it["scans"] for it in ours), faults.pop(None, 0)
        bench.check(
            right == bench.scans,
            f"{right} of {bench.scans} scans have exactly their findings and decisions"
            + (f": {dict(faults)}" if faults else ""),
        )
        bench.check(stored == bench.scans, f"{stored} scans are stored")
        times = sorted(scan.seconds for scan in self.scans.values())
        bench.note(
            f"{len(self.apis)} clients, {elapsed:.0f} s, {len(times) / elapsed:.1f} scans/s; "
            f"a scan took {statistics.median(times):.2f} s at the median, {times[-1]:.1f} s "
            f"at most; requests repeated: {dict(self.setbacks()) or 0}"
        )

    def fault(self, number: int, acknowledged: Acknowledged) -> str | None:
        scan = self.auditor.send("GET", f"/scans/{acknowledged.scan_id}")
        if not scan or not acknowledged.told:
            return "lost"
        if scan["state"] != "completed":
            return f"{scan['state']} ({scan.get('failure')})"
        if scan != acknowledged.told:
            return "changed after its end"
        page = self.auditor.send("GET", f"/scans/{acknowledged.scan_id}/findings")
        findings, expected = page["findings"], flawed(number)
        if expected and scan["outcome"] == "clean":
            return "falsely clean"
        if sorted(it["path"] for it in findings) != expected:
            return "wrong findings"
        # A second commit would have compared the scan with itself.
        if scan["summary"]["new"] != len(expected):
            return "committed twice"
        if acknowledged.is_triaged:
            detail = self.auditor.send("GET", f"/findings/{findings[0]['id']}")
            events = [it["to"] for it in detail.get("events", [])]
            if events.count("triaged") != 1:
                return "decision lost or doubled"
        return None
