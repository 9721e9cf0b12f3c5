"""A disk that can really be filled: a small tmpfs in a private mount namespace, which needs no privileges."""

import subprocess
from contextlib import contextmanager

import pytest

_MOUNT = 'mkdir -p "$1" && mount -t tmpfs -o "size=$2m,mode=0700" tmpfs "$1" && echo mounted && exec cat'


class Disk:
    def __init__(self, holder, path, user):
        # Only a command that begins with this sees the disk.
        self.enter = ["nsenter", f"--target={holder}", "--user", "--mount", "--preserve-credentials"]
        self._filler, self._user = f"{path}/filler", user

    @contextmanager
    def full(self):
        try:
            assert "No space left" in self._run("dd", "if=/dev/zero", f"of={self._filler}", "bs=1M", "count=1024")
            yield
        finally:
            self._run("rm", self._filler)

    def _run(self, *command):
        command = [*self.enter, "env", "LC_ALL=C", *command]
        return subprocess.run(command, user=self._user, cwd="/", capture_output=True, text=True).stderr


@contextmanager
def small_disk(path, megabytes, user=None):
    unshare = ["unshare", "--map-current-user", "--keep-caps", "--mount"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [*unshare, "sh", "-c", _MOUNT, "sh", path, str(megabytes)]
    with subprocess.Popen(command, user=user, cwd="/", text=True, **pipes) as holder:
        if (said := holder.stdout.readline().strip()) != "mounted":
            pytest.skip(f"This system does not let a test mount a tmpfs: {said}")
        yield Disk(holder.pid, path, user)
