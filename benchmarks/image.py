"""Builds the Dockerfile with buildah, and has the service in it diagnose an issue.

    python -m benchmarks.image

It needs root on Debian 12, buildah and mmdebstrap, and port 8000 free. The base is bootstrapped
from Debian's packages, so this works without a container registry.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.github_fake import APP, FakeGitHub
from tests.programs import ROOT
from tests.reports import OPEN_QUESTION, TITLE
from tests.service_process import Service


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def bootstrap_base(buildah, folder):
    packages = "--include=python3,python3-venv,ca-certificates"
    archive, sources = folder / "base.tar", "/etc/apt/sources.list.d/debian.sources"
    run("mmdebstrap", "--quiet", "--variant=apt", packages, "bookworm", archive, sources)
    base = run(*buildah, "from", "scratch")
    run(*buildah, "add", base, archive, "/")
    settings = ("PATH=/usr/sbin:/usr/bin", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=/wheels")
    run(*buildah, "config", *(f"--env={setting}" for setting in settings), base)
    return run(*buildah, "commit", "--rm", "--format=docker", base, "base")


def build(buildah, folder):
    wheels, wanted = folder / "wheels", ("-r", ROOT / "requirements/server.txt", "hatchling")
    run(sys.executable, "-m", "pip", "download", "--quiet", "--dest", wheels, *wanted)
    options = "--pull-never --isolation chroot --format docker --build-arg BASE=localhost/base"
    run(*buildah, "bud", *options.split(), f"--volume={wheels}:/wheels:ro", "-t=symtriage", ROOT)
    return json.loads(run(*buildah, "inspect", "--type=image", "symtriage"))["Docker"]["config"]


def try_out(inside, container, config, folder):
    with FakeGitHub() as github:
        service = Service(github, folder)
        names = [name for name in service.environ if name.startswith(("TRIAGE_", "GITHUB_"))]
        settings = [f"--env={name}={service.environ[name]}" for name in names]
        service.triage, service.port = [*inside, *settings, container, *config["Entrypoint"]], 8000
        with service:
            issue = github.repository().open_issue(TITLE, OPEN_QUESTION)
            service.settle()
            health = subprocess.run([*inside, container, *config["Healthcheck"]["Test"][1:]])
    return {"comments": len(issue.said_by(APP)), "health check exit": health.returncode}


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        buildah = ["buildah", "--storage-driver=vfs", f"--root={name}/s", f"--runroot={name}/r"]
        bootstrap_base(buildah, folder)
        config = build(buildah, folder)
        container = run(*buildah, "from", "--pull-never", "localhost/symtriage")
        inside = [*buildah, "run", "--isolation=chroot"]
        figures = try_out(inside, container, config, folder) | {
            "user": run(*inside, container, "id", "-u"),
            "megabytes above the base": run(*inside, container, "du", "-sm", "/opt").split()[0],
        }
    print(json.dumps(figures, indent=2))
    return (figures["comments"], figures["health check exit"], figures["user"]) != (1, 0, "10001")


if __name__ == "__main__":
    sys.exit(main())
