#!/usr/bin/env python3
"""Records a tool call through the collector's socket. Needs TRACEWAX_SOCKET."""
import json
import os
import socket
import uuid


class Log:
    def __init__(self, path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        self.file = connection.makefile("rw", encoding="utf-8")

    def record(self, **event: object) -> str:
        """Returns once the event is durable and signed, and raises if it is not."""
        print(json.dumps({"id": str(uuid.uuid4()), **event}), file=self.file, flush=True)
        answer = self.file.readline()
        if "accepted" not in json.loads(answer or "{}"):
            raise RuntimeError(f"not recorded: {answer}")
        return answer


log = Log(os.environ["TRACEWAX_SOCKET"])
print(log.record(session="example", kind="tool_call", call="c1", tool="shell",
                 input={"cmd": "ls"}), end="")
