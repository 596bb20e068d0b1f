"""Fails on an import that runs against layers.toml, or where two modules import each other."""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]

HERE = Path(__file__).resolve().parent
COMMENT = re.compile(r"^\s*//.*", re.MULTILINE)
LOCAL_PATH = re.compile(r"(?<![\w:])(?<!pub\(in )(?:crate|super)::")
TOKEN = re.compile(r"\s*(::|[{},*]|\w+(?:\s+as\s+\w+)?)")


def paths_at(text: str, at: int) -> Iterator[Module]:
    """Each path of the one that starts at `at`, which may have groups in braces."""
    groups: list[Module] = []
    path: Module = ()
    while match := TOKEN.match(text, at):
        at, token = match.end(), match[1]
        if token == "{" and text[: match.start()].endswith("::"):
            groups.append(path)
        elif token in ("{", ",", "}"):
            yield path
            if token == "}" and groups:
                groups.pop()
            if not groups:
                return
            path = groups[-1]
        elif token != "::":
            path += (token.split()[0],)
    yield path


def imports(source: Path) -> tuple[set[str], dict[tuple[Module, Module], Path]]:
    """The top-level modules, and each pair of siblings with a file in which one uses the other."""
    files: dict[Module, Path] = {}
    for file in sorted(source.rglob("*.rs")):
        parts = file.relative_to(source).with_suffix("").parts
        if "tests" not in parts and parts not in (("build",), ("lib",), ("main",)):
            files[parts[:-1] if parts[-1] == "mod" else parts] = file
    edges: dict[tuple[Module, Module], Path] = {}
    for module, file in files.items():
        text = file.read_text(encoding="utf-8").split("#[cfg(test)]\nmod tests {")[0]
        text = COMMENT.sub("", text)
        for match in LOCAL_PATH.finditer(text):
            for path in paths_at(text, match.start()):
                if path[0] == "crate":
                    target = path[1:]
                else:
                    up = path.count("super")
                    target = module[:-up] + path[up:]
                for depth in range(1, min(len(module), len(target)) + 1):
                    if module[:depth] != target[:depth]:
                        if target[:depth] in files:
                            edges.setdefault((module[:depth], target[:depth]), file)
                        break
    return {module[0] for module in files}, edges


def problems(source: Path, order: list[str]) -> Iterator[str]:
    modules, edges = imports(source)
    for name in sorted(modules.symmetric_difference(order)):
        yield f"{source}: `{name}` must be both a module and in layers.toml"
    place = {name: index for index, name in enumerate(order)}
    for (user, used), file in edges.items():
        one, other = "::".join(user), "::".join(used)
        if len(user) > 1:
            if (used, user) in edges:
                yield f"{file}: `{one}` and `{other}` import each other"
        elif one in place and other in place and place[other] < place[one]:
            yield f"{file}: `{one}` imports `{other}`, which is above it in layers.toml"


def main() -> int:
    layers = tomllib.loads((HERE / "layers.toml").read_text(encoding="utf-8"))
    root, found = HERE.parent, []
    sources = [root / "src", root / "platform/src", *root.glob("platform/*/src")]
    for source in sources:
        name = source.relative_to(root).as_posix()
        found += list(problems(source, layers["order"].get(name, [])))
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
