"""Stands in for systemctl and launchctl: records calls, and gives a job only what its file names."""

import json
import os
import plistlib
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

STATE, HOME = Path(sys.argv[1]), Path(os.environ["HOME"])


def process_of(name):
    try:
        process = psutil.Process(int((STATE / name).read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    except (FileNotFoundError, psutil.NoSuchProcess):
        return None


def stop(name):
    if process := process_of(name):
        process.send_signal(signal.SIGTERM)
    while process_of(name):
        time.sleep(0.02)
    (STATE / name).unlink(missing_ok=True)


def start(name, command, variables, output):
    with open(output, "a") as log:
        environment = {"HOME": str(HOME), "USER": "tester"} | variables
        process = subprocess.Popen(command, cwd=HOME, env=environment, stdout=log, stderr=log)
    (STATE / name).write_text(str(process.pid))
    return process


def start_unit(name):
    unit = dict(
        re.findall(r"(?m)^(\w+)=(.*)", (HOME / ".config/systemd/user" / name).read_text().replace("%%", "%"))
    )
    pairs = re.findall(r'(?m)^(\w+)="?(.*?)"?$', Path(unit["EnvironmentFile"]).read_text())
    variables = {name: re.sub(r"\\(.)", r"\1", value) for name, value in pairs}
    output = unit.get("StandardOutput", str(STATE / "journal")).removeprefix("file:")
    process = start(name, shlex.split(unit["ExecStart"]), variables, output)
    return process.wait() if unit["Type"] == "oneshot" else 0


def main(*arguments):
    with (STATE / "calls").open("a") as calls:
        print(json.dumps(arguments), file=calls)
    match arguments:
        case ["--user", "is-active", "--quiet", name] | ["print", name]:
            return 0 if process_of(name.rpartition("/")[2]) else 3
        case ["--user", "start" | "restart", name]:
            stop(name)
            return start_unit(name)
        case ["--user", "disable", "--now", name] | ["--user", "stop", name] | ["bootout", name]:
            stop(name.rpartition("/")[2])
        case ["bootstrap", _, path]:
            job = plistlib.loads(Path(path).read_bytes())
            start(job["Label"], job["ProgramArguments"], job["EnvironmentVariables"], job["StandardOutPath"])
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[2:]))
