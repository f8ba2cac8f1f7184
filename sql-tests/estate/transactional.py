"""Hive 3 or 4 with transactions: its Metastore, its command line and its compactor."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import servers
import versions
from servers import CACHE, HERE, PORTS, Server, oracle, running

SETTINGS = {
    "hive.support.concurrency": "true",
    "hive.txn.manager": "org.apache.hadoop.hive.ql.lockmgr.DbTxnManager",
    "hive.exec.dynamic.partition.mode": "nonstrict",
    "hive.lock.sleep.between.retries": "1s",
    "hive.execution.engine": "mr",
    "hive.async.log.enabled": "false",
    # Hive's default, under which stale statistics give a wrong count(*).
    "hive.compute.query.using.stats": "true",
    "hive.compactor.cleaner.delayed.cleanup.enabled": "false",
    "hive.compactor.gather.stats": "false",
}


@dataclass
class Installation:
    settings: dict[str, str]
    hive: oracle.Hive
    metastore: Server

    def compact(self, kind: str, database: str, table: str, partition: str = "") -> None:
        """Has Hive do it, and clean up."""
        token, stdin = secrets.token_hex(4), self.metastore.process.stdin
        assert stdin
        stdin.write(f"{token} {kind.upper()} {database} {table} {partition}\n".encode())
        stdin.flush()
        self.metastore.wait_for(f"compacted {token}")


def install(major: int) -> str:
    """Gives the class path."""
    folder, sources = CACHE / f"transactional-{major}", [HERE / "Compacting.java"]
    pom = HERE / "pom-hive-4.xml"
    if major == 3:
        servers.install_java_servers()
        classes = ":".join([str(folder), str(oracle.CACHE), oracle.JARS, *servers.CLASSES])
    else:
        versions.install(4)
        classes = f"{folder}:{folder}/lib/*"
        sources += [HERE / name for name in ("Metastore4.java", "Oracle4.java", "Schema.java")]
    inputs = "".join(path.read_text() for path in [pom, *sources])
    stamp = folder / "installed"
    if not stamp.exists() or stamp.read_text() != inputs:
        folder.mkdir(exist_ok=True)
        if major == 4:
            copy = ["dependency:copy-dependencies", f"-DoutputDirectory={folder / 'lib'}"]
            subprocess.run(["mvn", "-q", "-B", "-f", pom, *copy], check=True)
        javac = [f"{oracle.CACHE}/java/bin/javac", "-proc:none", "-d", str(folder)]
        subprocess.run([*javac, "-cp", classes, *sources], check=True)
        stamp.write_text(inputs)
    return classes


@contextmanager
def installation(major: int) -> Iterator[Installation]:
    classes, port = install(major), next(PORTS)
    server, schema, client = {
        3: ("Metastore", servers.SCHEMA, "Oracle"),
        4: ("Metastore4", versions.SCHEMA_4, "Oracle4"),
    }[major]
    with tempfile.TemporaryDirectory(prefix="skep-transactional-") as scratch:
        home = Path(scratch)
        places = {
            "hive.metastore.warehouse.dir": f"{home}/managed",
            "hive.metastore.warehouse.external.dir": f"{home}/external",
        }
        own = {"datanucleus.schema.autoCreateAll": "false"}
        oracle.write_site(home, oracle.SETTINGS | oracle.places(home) | SETTINGS | places | own)
        java = [*oracle.java(home, "UTC", [])[:-1], f"{home}:{classes}"]
        command = [*java, "Compacting", server, str(port), str(schema)]
        with running("metastore", command, home) as metastore:
            metastore.wait_for(" is ready")
            address = {"hive.metastore.uris": f"thrift://127.0.0.1:{port}"}
            hive = oracle.Hive("UTC", SETTINGS | places | address, program=(classes, client))
            with closing(hive):
                yield Installation(address, hive, metastore)
