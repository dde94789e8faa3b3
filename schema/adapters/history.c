#include "schema/adapters/history.h"

void history_start(struct history *history, struct reading *reading)
{
	*history = (struct history){.reading = reading, .counting = reading->counting};
	/* Texts decide what is a repeat, so even a count needs them. */
	reading->counting = false;
	reading->admit = history_admits;
	reading->admit_context = history;
}

void history_request(struct history *history)
{
	history->repeating = true;
	map_free(&history->in_request);
}

void history_news(struct history *history)
{
	history->repeating = false;
}

static uint64_t fingerprint(struct buf *key, const struct event *event)
{
	key->len = 0;
	json_decode(event->call, key);
	if (!json_given(event->call) || !key->len) {
		json_decode(event->role, key);
		json_decode(event->text, key);
		json_decode(event->input, key);
		json_decode(event->output, key);
	}
	buf_add_byte(key, (uint8_t)event->kind);
	return map_hash(buf_slice(key));
}

bool history_admits(void *context, const struct event *event)
{
	struct history *history = context;
	uint64_t print = fingerprint(&history->key, event);
	uint64_t *told = map_put(&history->told, map_key(&print));

	if (history->repeating && ++*map_put(&history->in_request, map_key(&print)) <= *told)
		return false;
	++*told;
	return true;
}

void history_end(struct history *history)
{
	history->reading->counting = history->counting;
	history->reading->admit = NULL;
	history->reading->admit_context = NULL;
	map_free(&history->told);
	map_free(&history->in_request);
	buf_free(&history->key);
}
