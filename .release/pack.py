"""Makes every file of a release: archives, npm packages, MCP bundles, server.json and checksums.

It publishes nothing, and needs only Python 3.11. The same programs give the same bytes.
"""

import argparse
import calendar
import gzip
import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

NAME = "goosy-mcp"
TITLE = "Goosy security scan"
ROOT = Path(__file__).resolve().parent.parent
SERVER_SCHEMA = (
    "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"
)
# The date that npm gives every packed file. A zip holds none before 1980.
DATE = (1985, 10, 26, 8, 15, 0)


class Platform(NamedTuple):
    """A system and a processor, as Node names them."""

    os: str
    cpu: str

    @property
    def program(self) -> str:
        return f"{NAME}.exe" if self.os == "win32" else NAME


TARGETS = {
    "aarch64-apple-darwin": Platform("darwin", "arm64"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64"),
    "x86_64-apple-darwin": Platform("darwin", "x64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64"),
    "x86_64-unknown-linux-gnu": Platform("linux", "x64"),
}


class File(NamedTuple):
    content: bytes
    mode: int = 0o644


Files = dict[str, File]
Json = dict[str, object]


@dataclass(frozen=True)
class Release:
    repository: str
    publisher: str | None
    version: str
    description: str
    license: str
    out: Path

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repository}"

    @property
    def server_name(self) -> str:
        return f"io.github.{self.repository}"

    @property
    def launcher(self) -> str:
        return f"@{self.publisher}/{NAME}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repository", required=True, help="OWNER/NAME on GitHub, for its releases"
    )
    parser.add_argument(
        "--publisher", help="a scope of yours on npm; without it, no npm packages"
    )
    parser.add_argument("--tag", help="fail unless this is v and Cargo.toml's version")
    parser.add_argument("--out", type=Path, default=ROOT / "target" / "dist")
    parser.add_argument(
        "programs",
        nargs="*",
        metavar="TARGET=PROGRAM",
        help="built programs; by default it builds one for this machine",
    )
    args = parser.parse_args()
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))
    release = Release(
        repository=args.repository,
        publisher=(args.publisher or "").removeprefix("@") or None,
        version=manifest["workspace"]["package"]["version"],
        description=manifest["package"]["description"],
        license=manifest["workspace"]["package"]["license"],
        out=args.out,
    )
    if not re.fullmatch(r"[A-Za-z0-9-]+/[A-Za-z0-9._-]+", release.repository):
        parser.error("--repository is OWNER/NAME")
    if release.publisher and not re.fullmatch(
        r"[a-z0-9][a-z0-9._-]*", release.publisher
    ):
        parser.error("--publisher is an npm scope, in lower case")
    if args.tag and args.tag != f"v{release.version}":
        parser.error(f"the tag is {args.tag}, and Cargo.toml says {release.version}")
    if release.out.exists() and any(release.out.iterdir()):
        parser.error(f"{release.out} is not empty, and its files would be published")

    programs: dict[str, Path] = {}
    for argument in args.programs or [build()]:
        target, _, program = argument.partition("=")
        if target not in TARGETS or target in programs:
            parser.error(f"{target}: name each of these at most once: {list(TARGETS)}")
        if not Path(program).is_file():
            parser.error(f"{argument}: there is no such program")
        programs[target] = Path(program)
    pack(release, dict(sorted(programs.items())))
    print(f"Packed {release.version} for {', '.join(programs)} in {release.out}")


def build() -> str:
    """Builds for this machine, and gives TARGET=PROGRAM."""

    def run(*command: str) -> str:
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            sys.exit(f"`{' '.join(command)}` failed")
        return done.stdout.decode()

    target = run("rustc", "--print", "host-tuple").strip()
    log = run(
        "cargo",
        "build",
        "--release",
        "--locked",
        f"--package={NAME}",
        "--message-format=json-render-diagnostics",
    )
    built = (json.loads(line).get("executable") for line in log.splitlines())
    return f"{target}={next(filter(None, built))}"


def pack(release: Release, programs: dict[str, Path]) -> None:
    release.out.mkdir(parents=True, exist_ok=True)
    notice = {"LICENSE": File((ROOT / "LICENSE").read_bytes())}
    packages: list[Json] = []
    pinned: dict[str, str] = {}
    for target, program in programs.items():
        platform = TARGETS[target]
        files = {platform.program: File(program.read_bytes(), 0o755), **notice}
        # cargo-binstall looks for both this name and this folder.
        write_tar(release.out / f"{NAME}-{target}.tgz", f"{NAME}-{target}", files)
        packages.append(write_bundle(release, target, files))
        if release.publisher:
            name = f"{release.launcher}-{platform.os}-{platform.cpu}"
            fields: Json = {"os": [platform.os], "cpu": [platform.cpu]}
            if platform.os == "linux":
                fields["libc"] = ["glibc"]
            write_npm(release, name, {**fields, "preferUnplugged": True}, files)
            pinned[name] = release.version
    if release.publisher:
        packages.insert(0, write_launcher(release, pinned, notice))

    server = {
        "$schema": SERVER_SCHEMA,
        "name": release.server_name,
        "title": TITLE,
        "description": release.description,
        "version": release.version,
        "repository": {"url": release.url, "source": "github"},
        "packages": [{**it, "transport": {"type": "stdio"}} for it in packages],
    }
    (release.out / "server.json").write_bytes(json_file(server).content)
    assets = sorted(path for path in release.out.iterdir() if path.is_file())
    sums = "".join(f"{sha256(path)}  {path.name}\n" for path in assets)
    (release.out / "SHA256SUMS").write_bytes(sums.encode())


def write_bundle(release: Release, target: str, files: Files) -> Json:
    """Writes an MCP bundle, and gives its entry in server.json."""
    platform = TARGETS[target]
    manifest = {
        "manifest_version": "0.3",
        "name": NAME,
        "display_name": TITLE,
        "version": release.version,
        "description": release.description,
        "author": {"name": release.repository.partition("/")[0]},
        "repository": {"type": "git", "url": release.url},
        "license": release.license,
        "compatibility": {"platforms": [platform.os]},
        "server": {
            "type": "binary",
            "entry_point": platform.program,
            "mcp_config": {
                "command": "${__dirname}/" + platform.program,
                "args": ["serve", "--root", "${user_config.workspace}"],
            },
        },
        "user_config": {
            "workspace": {
                "type": "directory",
                "title": "Project",
                "description": "The one folder that may be scanned",
                "required": True,
            }
        },
        "tools_generated": True,
    }
    path = release.out / f"{NAME}-{target}.mcpb"
    with zipfile.ZipFile(path, "w") as bundle:
        for name, file in {"manifest.json": json_file(manifest), **files}.items():
            entry = zipfile.ZipInfo(name, DATE)
            # A regular file, with a mode of Unix, wherever this runs.
            entry.create_system, entry.external_attr = 3, (0o100000 | file.mode) << 16
            bundle.writestr(entry, file.content, zipfile.ZIP_DEFLATED)
    return {
        "registryType": "mcpb",
        "identifier": f"{release.url}/releases/download/v{release.version}/{path.name}",
        "fileSha256": sha256(path),
    }


def write_launcher(release: Release, pinned: dict[str, str], notice: Files) -> Json:
    """Writes the npm package that users name, and gives its entry in server.json."""
    fields: Json = {
        "mcpName": release.server_name,
        "bin": {NAME: "launcher.cjs"},
        "engines": {"node": ">=18"},
        "optionalDependencies": pinned,
    }
    readme = f"# {TITLE}\n\n{release.description}.\n\nThe manual is at {release.url}.\n"
    files = {
        "launcher.cjs": File((ROOT / ".release" / "launcher.cjs").read_bytes(), 0o755),
        "README.md": File(readme.encode()),
        **notice,
    }
    write_npm(release, release.launcher, fields, files)
    return {
        "registryType": "npm",
        "identifier": release.launcher,
        "version": release.version,
    }


def write_npm(release: Release, name: str, fields: Json, files: Files) -> None:
    package = {
        "name": name,
        "version": release.version,
        "description": release.description,
        "license": release.license,
        "repository": {"type": "git", "url": f"git+{release.url}.git"},
        **fields,
    }
    path = release.out / "npm" / f"{name.partition('/')[2]}.tgz"
    path.parent.mkdir(exist_ok=True)
    write_tar(path, "package", {"package.json": json_file(package), **files})


def write_tar(path: Path, folder: str, files: Files) -> None:
    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w") as archive,
    ):
        for name, file in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode = len(file.content), file.mode
            entry.mtime = calendar.timegm(DATE)
            archive.addfile(entry, io.BytesIO(file.content))


def json_file(value: object) -> File:
    return File((json.dumps(value, indent=2) + "\n").encode())


def sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


if __name__ == "__main__":
    main()
