"""Fetch etcd and the Kubernetes servers from conda-forge, once, into the user's cache."""

from __future__ import annotations

import asyncio
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

ETCD_VERSION = "3.4.16"
SERVERS = ("kube-apiserver", "kube-scheduler", "kube-controller-manager")


def cache_dir() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nodefit-sandbox"


def binaries(version: str) -> dict[str, Path]:
    """The path of each control-plane program of a Kubernetes minor version, such as "1.31"."""
    return _cached("etcd", ETCD_VERSION, ("etcd",)) | _cached("kubernetes-server", version, SERVERS)


def kubectl(version: str) -> Path:
    return _cached("kubernetes-client", version, ("kubectl",))["kubectl"]


def _cached(package: str, version: str, programs: tuple[str, ...]) -> dict[str, Path]:
    home = cache_dir() / f"{package}-{version}"
    if not home.exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        with (home.parent / f"{home.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not home.exists():
                _download(f"{package} {version}.*", programs, home)
    return {program: home / program for program in programs}


def _download(spec: str, programs: tuple[str, ...], home: Path) -> None:
    with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
        asyncio.run(_install(spec, Path(scratch)))
        kept = Path(scratch, "kept")
        kept.mkdir()
        for program in programs:
            shutil.copy(Path(scratch, "prefix", "bin", program), kept)
        kept.rename(home)


async def _install(spec: str, scratch: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    # The programs need only the system's C library, so their packages' dependencies are left out.
    wanted = [record for record in records if record.name.normalized == spec.split()[0]]
    await rattler.install(wanted, scratch / "prefix", cache_dir=scratch / "packages", show_progress=False)
