"""Container images made of this host's own programs, and a real registry to pull them from."""

import hashlib
import io
import json
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from tests.helpers import run, wait_until
from tests.rigs import free_ports, require

PROGRAMS = ("bash", "sh", "cat", "cp", "env", "flock", "ls", "mkdir", "rm", "sleep", "true")


def make_root(root, programs=PROGRAMS):
    """A file system with bash and a few tools. It has no Python and nothing of perftrail."""
    for name in ("bin", "etc", "tmp", "root", "proc", "sys", "dev", "usr/bin", "var/tmp"):
        (root / name).mkdir(parents=True)
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\n")
    (root / "etc/group").write_text("root:x:0:\n")
    for name in ("etc/hosts", "etc/resolv.conf"):
        (root / name).touch()
    for program in programs:
        shutil.copy(shutil.which(program), root / "bin" / program)
    _copy_libraries(root, (root / "bin").iterdir())
    return root


def add_python(root):
    """This Python, bare as in the official image, with the host's way to reach packages."""
    home = Path(sys.base_prefix)
    library = f"lib/python{sys.version_info.major}.{sys.version_info.minor}"
    left_out = shutil.ignore_patterns("site-packages", "test", "__pycache__", "config-*")
    shutil.copytree(home / library, root / "usr/local" / library, ignore=left_out)
    (root / "usr/local" / library / "EXTERNALLY-MANAGED").unlink(missing_ok=True)
    (root / "usr/local/bin").mkdir()
    shutil.copy(sys.executable, root / "usr/local/bin/python")
    modules = (home / library).glob("lib-dynload/*.so")
    _copy_libraries(root, [sys.executable, shutil.which("apt-get"), *modules])  # apt: for libstdc++
    system = next(root.glob("lib/*/libc.so.6")).parent.relative_to(root)
    for name in ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"):
        shutil.copy(Path("/", system, name), root / system)
    shutil.copytree("/etc/ssl/certs", root / "etc/ssl/certs", ignore_dangling_symlinks=True)
    (root / "etc/pip.conf").write_text("[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n")
    run(["chroot", root, "/usr/local/bin/python", "-m", "ensurepip"], root)
    return root


def _copy_libraries(root, programs):
    listed = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listed)):
        (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, root / library[1:])


def build_sif(image, source, *options):
    require("apptainer")
    as_root = ["unshare", "--map-root-user"] if os.geteuid() == 0 else []
    fast = ["--mksquashfs-args", "-comp lz4"]
    run([*as_root, "apptainer", "build", *fast, *options, image, source], image.parent)
    return image


class Registry:
    def __init__(self, port):
        self.address = f"127.0.0.1:{port}"
        self._open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

    def push(self, name, root):
        """Store `root` as an image of one layer, and return its address."""
        layer = io.BytesIO()
        with tarfile.open(fileobj=layer, mode="w") as archive:
            archive.add(root, ".")
        layers = [self._blob(name, "layer.v1.tar", layer.getvalue())]
        settings = {
            "os": "linux",
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "rootfs": {"type": "layers", "diff_ids": [layers[0]["digest"]]},
        }
        config = self._blob(name, "config.v1+json", json.dumps(settings).encode())
        kind = "application/vnd.oci.image.manifest.v1+json"
        manifest = {"schemaVersion": 2, "mediaType": kind, "config": config, "layers": layers}
        url = f"http://{self.address}/v2/{name}/manifests/1"
        self._send("PUT", url, json.dumps(manifest).encode(), kind)
        return f"{self.address}/{name}:1"

    def _blob(self, name, kind, data):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        place = self._send("POST", f"http://{self.address}/v2/{name}/blobs/uploads/")["Location"]
        self._send("PUT", f"{place}&digest={digest}", data)
        media = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media, "digest": digest, "size": len(data)}

    def _send(self, method, url, data=b"", kind="application/octet-stream"):
        request = urllib.request.Request(url, data, {"Content-Type": kind}, method=method)
        with self._open(request, timeout=60) as response:
            return response.headers


@contextmanager
def running_registry(folder):
    require("docker-registry")
    (port,) = free_ports(1)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (folder / "registry.yml").write_text(json.dumps(settings))

    def answers():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = ["docker-registry", "serve", folder / "registry.yml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(answers)
            yield Registry(port)
        finally:
            server.terminate()
