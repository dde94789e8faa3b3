"""Real NATS servers on loopback. Each is killed when its `stack` closes."""
import contextlib
import json
import os
import re
import socket
import subprocess
import urllib.request

from harness import wait_for


class Nats:
    def __init__(self, stack, folder, name="n0", config=""):
        self.name, self.messages = name, folder / f"{name}.log"
        path = folder / f"{name}.conf"
        path.write_text(f'server_name: {name}\nlisten: "127.0.0.1:-1"\nhttp: "127.0.0.1:-1"\n'
                        f'jetstream {{store_dir: "{folder / name}"}}\n{config}\n')
        self.messages.touch()
        self.process = stack.enter_context(subprocess.Popen(
            ["nats-server", "-c", path, "-l", self.messages, "--ports_file_dir", folder],
            env={"PATH": os.environ["PATH"] + ":/usr/sbin"}))
        stack.callback(self.process.kill)
        wait_for(lambda: "Server is ready" in self.messages.read_text(), "NATS")
        said = self.messages.read_text()
        self.port = int(re.search(r"client connections on 127.0.0.1:(\d+)", said)[1])
        self.url = f"nats://127.0.0.1:{self.port}"
        self.ports = folder / f"nats-server_{self.process.pid}.ports"

    def streams(self):
        monitor = json.loads(self.ports.read_text())["monitoring"][0]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{monitor}/jsz?streams=true") as page:
            return {stream["name"]: stream for account in json.load(page).get("account_details", [])
                    for stream in account.get("stream_detail", [])}


def start_cluster(stack, folder):
    with contextlib.ExitStack() as held:
        ports = [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                 for _ in range(3)]
    routes = ", ".join(f'"nats://127.0.0.1:{port}"' for port in ports)
    return [Nats(stack, folder, f"n{i}",
                 f'cluster {{name: c, listen: "127.0.0.1:{port}", routes: [{routes}]}}')
            for i, port in enumerate(ports)]
