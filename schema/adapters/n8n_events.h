/* The messages of n8n's event bus, as its log file, its webhook and its syslog carry them. */
#pragma once

#include "schema/adapters/adapter.h"

bool n8n_event_detect(struct json value);
/* An event is filed under its execution's id, and one that has none under "n8n-instance". */
struct filing n8n_event_filing(struct json value);
/* `base` gives the events their time, unless the message has its own. */
void n8n_event_emit(struct reading *reading, struct json value, struct event base);

/* A model node's call, which events and executions both hold, as a decision and its answers. */
void n8n_emit_model_call(struct reading *reading, struct json request, struct json response,
			 struct event event);
