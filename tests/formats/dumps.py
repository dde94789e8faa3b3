"""Turns what other tools exported, in the corpus, into the formats that they hold."""
import json

from formats.otel import any_value, pairs


def spans_of_python(dump):
    return [{"resourceSpans": [{"scopeSpans": [{"scope": one["scope"], "spans": [{
        "traceId": one["trace_id"], "spanId": one["span_id"], "name": one["name"],
        "parentSpanId": one["parent_span_id"], "startTimeUnixNano": one["start_time"],
        "endTimeUnixNano": one["end_time"], "attributes": pairs(one["attributes"])}]}]}]}
        for one in dump]


def spans_of_jaeger(dump):
    return [{"resourceSpans": [{"scopeSpans": [{"spans": [{
        "traceId": one["traceID"], "spanId": one["spanID"], "name": one["operationName"],
        "parentSpanId": "".join(parent["spanID"] for parent in one["references"][:1]),
        "startTimeUnixNano": one["startTime"] * 1000,
        "endTimeUnixNano": (one["startTime"] + one["duration"]) * 1000,
        "attributes": pairs({tag["key"]: tag["value"] for tag in one["tags"]})}
        for one in trace["spans"]]}]}]} for trace in dump["data"]]


def logs_of_cloudwatch(dump):
    records = [row["raw_otel_json"] for row in reversed(dump) if "resource" in row["raw_otel_json"]]
    return [{"resourceLogs": [{
        "resource": {"attributes": pairs(one.pop("resource")["attributes"])},
        "scopeLogs": [{"scope": one.pop("scope"), "logRecords": [{
            **one, "body": any_value(one.get("body")),
            "attributes": pairs(one.get("attributes", {}))}]}]}]} for one in records]


def messages_of_stdio(text):
    return [json.loads(line.partition(": ")[2]) for line in text.splitlines()
            if line.partition(": ")[2].startswith("{")]


def messages_of_cassette(dump):
    return [exchange[side] for exchange in dump["interactions"]
            for side in ("request", "response") if exchange.get(side)]


UNWRAP = {
    "otel-dumps/genai-new-openllmetry.json": spans_of_python,
    "otel-dumps/genai-new-pydantic-ai.json": spans_of_python,
    "otel-dumps/genai-old-events-bedrock.json": logs_of_cloudwatch,
    "otel-dumps/jaeger-adk-openllmetry.json": spans_of_jaeger,
    "mcp/cline-stdio.log": messages_of_stdio,
    "mcp/http-cassette.json": messages_of_cassette,
}


def unwrap(name, path):
    text = path.read_text()
    return UNWRAP[name](json.loads(text) if name.endswith(".json") else text)
