"""Builds OTLP requests, in JSON and in protobuf."""
import json
import struct

START = 1790000000000000000
SECOND = 10**9
TRACE = "5a" * 16


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    if type(value) is int:
        return {"intValue": str(value)}
    return {} if value is None else {
        {str: "stringValue", bool: "boolValue", float: "doubleValue"}[type(value)]: value}


def pairs(values):
    return [{"key": key, "value": any_value(value)} for key, value in values.items()]


def span(number, name, attributes, start=None, end=None, parent=None, trace=TRACE, **more):
    """Unless told otherwise, span N takes the first half of second N."""
    start = number if start is None else start
    return {"traceId": trace, "spanId": f"{number:016x}", "name": name,
            **({"parentSpanId": f"{parent:016x}"} if parent else {}),
            "startTimeUnixNano": str(START + int(start * SECOND)),
            "endTimeUnixNano": str(START + int((end or start + 0.5) * SECOND)),
            "attributes": pairs(attributes), **more}


def log(second, name, body, under=None, attributes=None, **more):
    return {"timeUnixNano": str(START + int(second * SECOND)), "body": any_value(body),
            **({"traceId": TRACE, "spanId": f"{under:016x}"} if under else {}),
            "attributes": pairs({**({"event.name": name} if name else {}), **(attributes or {})}),
            **more}


def traces(*spans, resource=None):
    return {"resourceSpans": [{"resource": {"attributes": pairs(resource or {})},
                               "scopeSpans": [{"spans": list(spans)}]}]}


def logs(*records, resource=None):
    return {"resourceLogs": [{"resource": {"attributes": pairs(resource or {})},
                              "scopeLogs": [{"logRecords": list(records)}]}]}


def said(role, *parts):
    return {"role": role, "parts": [
        {"type": "text", "content": part} if isinstance(part, str) else part for part in parts]}


def chat(number, prompt, answer, attributes=None, **more):
    return span(number, "chat m", {
        "gen_ai.operation.name": "chat", "gen_ai.request.model": "m",
        "gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 2,
        "gen_ai.input.messages": json.dumps(prompt), "gen_ai.output.messages": json.dumps([answer]),
        **(attributes or {})}, **more)


# The numbers of opentelemetry-proto's fields. A dict stands for a message.
VALUE = {"stringValue": (1, "text"), "boolValue": (2, "number"), "intValue": (3, "number"),
         "doubleValue": (4, "double")}
PAIR = {"key": (1, "text"), "value": (2, VALUE)}
VALUE.update(arrayValue=(5, {"values": (1, VALUE)}), kvlistValue=(6, {"values": (1, PAIR)}))
SPAN = {"traceId": (1, "hex"), "spanId": (2, "hex"), "parentSpanId": (4, "hex"),
        "name": (5, "text"), "startTimeUnixNano": (7, "time"), "endTimeUnixNano": (8, "time"),
        "attributes": (9, PAIR), "status": (15, {"message": (2, "text"), "code": (3, "number")})}
LOG = {"timeUnixNano": (1, "time"), "body": (5, VALUE), "attributes": (6, PAIR),
       "traceId": (9, "hex"), "spanId": (10, "hex"), "eventName": (12, "text")}
RESOURCE = (1, {"attributes": (1, PAIR)})
REQUEST = {"resourceSpans": (1, {"resource": RESOURCE, "scopeSpans": (2, {"spans": (2, SPAN)})}),
           "resourceLogs": (1, {"resource": RESOURCE, "scopeLogs": (2, {"logRecords": (2, LOG)})})}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, kind, value):
    if kind == "number":
        return varint(number << 3) + varint(int(value))
    if kind in ("time", "double"):
        return varint(number << 3 | 1) + (
            struct.pack("<Q", int(value)) if kind == "time" else struct.pack("<d", value))
    data = (value.encode() if kind == "text" else bytes.fromhex(value) if kind == "hex"
            else protobuf(value, kind))
    return varint(number << 3 | 2) + varint(len(data)) + data


def protobuf(message, fields=REQUEST):
    return b"".join(field(*fields[key], item) for key, value in message.items()
                    for item in (value if isinstance(value, list) else [value]))
