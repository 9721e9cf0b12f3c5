"""The processes below one that a test started."""

import subprocess


def children_of(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True).splitlines()
    direct = [int(child) for child, parent in map(str.split, table) if int(parent) == pid]
    return [*direct, *(below for child in direct for below in children_of(child))]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
