"""Hosts in network namespaces, on a switch of their own. Linux only, and as root.

No namespace has a route or a link to anything else, so no packet can leave them.
"""

import json
import os
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from experiments.distributed_cluster import FRUGAL
from experiments.measure import Command

TOOLS = ("ip", "tc", "setpriv", "vde_switch", "wirefilter")
SWITCH, SUBNET = "switch", "10.77.0"
MEGABITS, DELAY_MS = 100, 10
START_SECONDS = 30


class Hosts(ExitStack):
    """On leaving, it ends the processes that it has started, and removes its namespaces."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.addresses = folder, dict[str, str]()
        self._bridges: dict[str, str] = {}  # to which each host's cable leads

    def __enter__(self) -> "Hosts":
        self._create(SWITCH)
        return self

    def add(self, host: str, is_far: bool) -> None:
        """A far host's link delays each packet, and is limited, in both directions."""
        if not self.addresses:
            self._bridge("lan")
        self._create(host)
        self.addresses[host] = address = f"{SUBNET}.{len(self.addresses) + 1}"
        cable = f"type veth peer name eth0 netns {self._namespace(host)}"
        self._run(SWITCH, f"ip link add name {host} up {cable}")
        self._run(host, f"ip address add {address}/24 dev eth0", "ip link set eth0 up")
        self._bridges[host] = self._slow_line(host) if is_far else "lan"
        self.heal(host)

    def cut(self, host: str) -> None:
        """Its packets vanish, and neither end is told."""
        self._run(SWITCH, f"ip link set dev {host} nomaster")

    def heal(self, host: str) -> None:
        self._run(SWITCH, f"ip link set dev {host} master {self._bridges[host]}")

    def n_bytes(self, host: str) -> int:
        """Return all that has crossed its link."""
        counts = json.loads(self._run(host, "ip -json -stats link show eth0"))[0]["stats64"]
        return int(counts["rx"]["bytes"] + counts["tx"]["bytes"])

    def start(self, host: str, command: Command, **options: Any) -> "subprocess.Popen[str]":
        """The process also ends if this one is killed."""
        inside: Command = [*self._inside(host), "setpriv", "--pdeathsig", "KILL", *command]
        environment = os.environ | FRUGAL | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)}
        with open(self.folder / f"{host}.log", "a") as log:
            # The tools of VDE end with their standard input.
            options = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log, **options}
            process = subprocess.Popen(inside, text=True, env=environment, **options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _slow_line(self, host: str) -> str:
        """Return a bridge that reaches the others through wirefilter, which needs no netem."""
        near, far, socket = f"{host}-near", f"{host}-far", self.folder / f"{host}.hub"
        self._bridge(bridge := f"{host}-end")
        for tap, master in ((near, "lan"), (far, bridge)):
            self._run(SWITCH, f"ip tuntap add dev {tap} mode tap")
            self._run(SWITCH, f"ip link set dev {tap} master {master} up")
        self.start(SWITCH, ["vde_switch", "--hub", "--tap", far, "--sock", socket])
        deadline = time.monotonic() + START_SECONDS
        while not (socket / "ctl").exists():
            if time.monotonic() > deadline:
                raise SystemExit(f"vde_switch did not start for {host}.")
            time.sleep(0.05)
        self.start(SWITCH, ["wirefilter", "-v", f"{socket}:tap://{near}", "-d", str(DELAY_MS)])
        limit = f"root tbf rate {MEGABITS}mbit burst 64kb latency 100ms"
        self._run(host, f"tc qdisc add dev eth0 {limit}")
        self._run(SWITCH, f"tc qdisc add dev {host} {limit}")
        return bridge

    def _bridge(self, name: str) -> None:
        self._run(SWITCH, f"ip link add name {name} up type bridge")

    def _create(self, host: str) -> None:
        subprocess.run(["ip", "netns", "add", name := self._namespace(host)], check=True)
        self.callback(subprocess.run, ["ip", "netns", "delete", name], check=False)
        self._run(host, "ip link set lo up")

    def _run(self, host: str, *lines: str) -> str:
        commands = ([*self._inside(host), *line.split()] for line in lines)
        return "".join(subprocess.check_output(command, text=True) for command in commands)

    def _inside(self, host: str) -> list[str]:
        return ["ip", "netns", "exec", self._namespace(host)]

    def _namespace(self, host: str) -> str:
        return f"svmstruct-{os.getpid()}-{host}"
