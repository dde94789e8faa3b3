// Sends a model call, a tool call and a log record with the real OpenTelemetry exporters.
// Usage: node otel_exporters.mjs URL TOKEN. Prints the trace of each encoding and compression.
import { ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { BatchLogRecordProcessor, LoggerProvider } from "@opentelemetry/sdk-logs";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

const [url, token] = process.argv.slice(2);

for (const encoding of ["http", "proto"]) {
  const { OTLPTraceExporter } = await import(`@opentelemetry/exporter-trace-otlp-${encoding}`);
  const { OTLPLogExporter } = await import(`@opentelemetry/exporter-logs-otlp-${encoding}`);
  for (const compression of ["none", "gzip"]) {
    const options = { compression, headers: { Authorization: `Bearer ${token}` } };
    const spans = new NodeTracerProvider({
      spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ ...options, url: `${url}/v1/traces` }))],
    });
    const exporter = new OTLPLogExporter({ ...options, url: `${url}/v1/logs` });
    const logs = new LoggerProvider({ processors: [new BatchLogRecordProcessor({ exporter })] });
    const tracer = spans.getTracer("test");
    const chat = tracer.startSpan("chat", {
      attributes: { "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 11 },
    });
    const context = trace.setSpan(ROOT_CONTEXT, chat);
    logs.getLogger("test").emit({
      context, attributes: { "event.name": "gen_ai.user.message" }, body: { content: "héllo" },
    });
    tracer.startSpan("execute_tool", {
      attributes: { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search" },
    }, context).end();
    chat.end();
    await spans.shutdown();
    await logs.shutdown();
    console.log(chat.spanContext().traceId);
  }
}
