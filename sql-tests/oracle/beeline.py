#!/usr/bin/env python3
"""Runs the cases of beeline.toml on Beeline 3.1.3, and records its answers in beeline.json.

The cases run in order, on one embedded server and in one folder. `cargo test` replays them.
"""

import json
import re
import shlex
import subprocess
import tempfile
import tomllib
from pathlib import Path

import hive

JARS = hive.CACHE / "beeline"


def install() -> None:
    hive.install()
    if not JARS.exists():
        copy = ["dependency:copy-dependencies", f"-DoutputDirectory={JARS}"]
        subprocess.run(["mvn", "-q", "-B", "-f", hive.HERE / "pom-beeline.xml", *copy], check=True)
    javac = [f"{hive.CACHE}/java/bin/javac", "-proc:none", "-cp", f"{hive.JARS}:{JARS}/*"]
    subprocess.run([*javac, "-d", str(hive.CACHE), hive.HERE / "Beelines.java"], check=True)


def steady(text: str, home: Path) -> str:
    """Without what changes from one recording to the next."""
    text = re.sub(r"\([\d.,]+ seconds\)", "(0 seconds)", text)
    return text.replace(str(home), "$HOME")


def record(home: Path) -> list[dict[str, object]]:
    hive.write_site(home, {**hive.SETTINGS, **hive.places(home)})
    command = [*hive.java(home, "UTC", [f"{JARS}/*"]), f"-Duser.home={home}", "Beelines"]
    pipe = subprocess.PIPE
    java = subprocess.Popen(command, cwd=home, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    assert java.stdin and java.stdout
    recorded = []
    for name, case in tomllib.loads((hive.HERE / "beeline.toml").read_text()).items():
        for file, content in case.get("files", {}).items():
            (home / file).write_text(content)
        run = {"name": name, "arguments": shlex.split(case.pop("command")), **case}
        java.stdin.write(f"{json.dumps(run)}\n".encode())
        java.stdin.flush()
        answer = json.loads(java.stdout.readline())
        streams = {stream: steady(answer[stream], home) for stream in ("stdout", "stderr")}
        recorded.append({**run, **answer, **streams})
    java.communicate()
    return recorded


def main() -> None:
    install()
    with tempfile.TemporaryDirectory(prefix="skep-oracle-") as home:
        lines = [json.dumps(case, ensure_ascii=False) for case in record(Path(home))]
    (hive.HERE / "beeline.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
