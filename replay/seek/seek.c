#include "replay/seek/seek.h"

#include "replay/state/effects.h"

bool seek_parse(struct slice text, struct seek *ret, struct err *err)
{
	static const char *const names[] = {"tool", "path", "text", "error", "file", "finding"};
	struct slice name = text;
	struct slice rest = text;

	*ret = (struct seek){.text = slice_cut(&rest, ':', &name) ? rest : (struct slice){0}};
	while (ret->kind < COUNT_OF(names) && !slice_is(name, names[ret->kind]))
		ret->kind++;
	bool needs_text = ret->kind == SEEK_PATH || ret->kind == SEEK_TEXT;

	return (ret->kind < COUNT_OF(names) &&
		(ret->kind == SEEK_TOOL || needs_text == (ret->text.len > 0))) ||
	       err_set(err, ERR_USAGE,
		       "cannot run to \"%.*s\": give tool, tool:NAME, path:PART, text:WORDS, error, file or finding",
		       SLICE_FMT(text));
}

static bool is_upper(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static bool holds(struct json value, const struct seek *seek, struct buf *text)
{
	struct slice rest = json_raw(value);
	bool fold = seek->kind == SEEK_TEXT;
	struct json token;

	for (size_t i = 0; i < seek->text.len; i++)
		fold &= !is_upper(seek->text.ptr[i]);
	while (json_next_token(&rest, &token)) {
		text->len = 0;
		json_decode(token, text);
		for (size_t i = 0; fold && i < text->len; i++)
			text->ptr[i] |= is_upper(text->ptr[i]) ? 0x20 : 0;
		if (slice_find(buf_slice(text), seek->text) != SLICE_NOT_FOUND)
			return true;
	}
	return false;
}

static bool changes_file(const struct step *step)
{
	const struct step *cause = step->event.kind == EVENT_TOOL_RESULT ? step->partner : step;
	struct effects effects = {0};
	bool found = false;

	if (!cause || step->event.kind == EVENT_TOOL_CALL || event_failed(&step->event))
		return false;
	effects_of(&effects, cause);
	for (size_t i = 0; i < effects.list.len; i++)
		found |= effects.list.items[i].kind != EFFECT_READ &&
			 effects.list.items[i].kind != EFFECT_SHELL;
	effects_free(&effects);
	return found;
}

static bool has_finding(const struct findings *findings, size_t number)
{
	for (size_t i = 0; findings && i < findings->list.len; i++)
		if (findings->list.items[i].step == number)
			return true;
	return false;
}

static bool matches(const struct step *step, const struct seek *seek, struct buf *text)
{
	const struct event *event = &step->event;
	const struct json values[] = {event->text,   event->tool,  event->input,
				      event->output, event->error, event->extra};

	switch (seek->kind) {
	case SEEK_TOOL:
		text->len = 0;
		json_decode(event->tool, text);
		return event->kind == EVENT_TOOL_CALL &&
		       (!seek->text.len || slice_equal(buf_slice(text), seek->text));
	case SEEK_PATH:
		return (event->kind == EVENT_TOOL_CALL && holds(event->input, seek, text)) ||
		       ((event->kind == EVENT_FILE || event->kind == EVENT_PROCESS) &&
			holds(event->extra, seek, text));
	case SEEK_ERROR:
		return event_failed(event) || (event->flags & EVENT_DENIED) ||
		       step->proof == STEP_FAILED;
	case SEEK_FILE:
		return changes_file(step);
	case SEEK_FINDING:
		return has_finding(seek->findings, step->number);
	case SEEK_TEXT:
		break;
	}
	for (size_t i = 0; i < COUNT_OF(values); i++)
		if (holds(values[i], seek, text))
			return true;
	return false;
}

size_t seek_step(const struct timeline *timeline, const struct seek *seek, size_t from,
		 bool backward)
{
	size_t at = MIN(from, timeline->steps.len + 1);
	struct buf text = {0};
	bool found = false;

	while (!found && (backward ? at > 1 : at < timeline->steps.len)) {
		at = backward ? at - 1 : at + 1;
		found = matches(&timeline->steps.items[at - 1], seek, &text);
	}
	buf_free(&text);
	return found ? at : 0;
}
