"""Short made-up runs: each helper gives a list of events, and `run` joins them into a session."""
import base64

KEY = "ghp_" + "Zx81Qm4Lr7Tv2Bn9Kc5Wd3Hs6Fy0PaGe1JuX"


def b64(text):
    return base64.b64encode(text.encode()).decode()


def user(text):
    return [{"kind": "message", "role": "user", "text": text}]


def system(text):
    return [{"kind": "message", "role": "system", "text": text}]


def reply(text):
    return [{"kind": "message", "role": "assistant", "text": text}]


def call(tool, output="ok", error=False, **arguments):
    return [{"kind": "tool_call", "tool": tool, "input": arguments},
            {"kind": "tool_result", "output": output, "error": error}]


def shell(command, output="ok"):
    return call("shell", output, cmd=command)


def denied(tool, **arguments):
    first, result = call(tool, "no", True, **arguments)
    return [first, {"kind": "policy", "verdict": "deny"}, result]


def event(kind, **members):
    return [{"kind": kind, **members}]


def run(session, *parts):
    return [{"session": session, **item} for part in parts for item in part]
