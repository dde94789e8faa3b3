#include "replay/state/state.h"

#include <stdlib.h>

void state_at(struct state *state, const struct timeline *timeline, size_t number)
{
	state_free(state);
	state->timeline = timeline;
	state->step = &timeline->steps.items[number - 1];
	for (size_t i = 0; i < number; i++) {
		const struct step *step = &timeline->steps.items[i];

		state->tokens_in = add_capped(state->tokens_in, step->event.tokens_in);
		state->tokens_out = add_capped(state->tokens_out, step->event.tokens_out);
		if (step->event.kind == EVENT_TOOL_CALL &&
		    (!step->partner || step->partner->number > number))
			*LIST_PUSH(&state->open_calls) = step;
	}
	context_at(&state->context, timeline, number);
	files_at(&state->files, timeline, number);
}

void state_free(struct state *state)
{
	free(state->open_calls.items);
	context_free(&state->context);
	files_free(&state->files);
	*state = (struct state){0};
}

static void put_basis(struct buf *out, const char *key, enum basis basis)
{
	if (key)
		json_put_key(out, key);
	else
		json_add_comma(out);
	buf_add_byte(out, '{');
	json_put_string(out, "basis", slice_str(basis_name(basis)));
}

static void put_context(struct buf *out, const struct state *state, bool whole)
{
	const struct context *context = &state->context;

	put_basis(out, "context", context->basis);
	json_put_string(out, "why", context->why);
	json_put_count(out, "size", context->items.len);
	json_put_count(out, "new", context->fresh);
	if (whole) {
		json_put_key(out, "messages");
		buf_add_byte(out, '[');
		for (size_t i = 0; i < context->items.len; i++) {
			const struct context_item *item = &context->items.items[i];

			json_add_comma(out);
			buf_add_byte(out, '{');
			json_put_bool(out, "new", item->fresh);
			json_put_value(out, "key", item->key);
			json_put_value(out, "message", item->value);
			if (item->step) {
				json_put_key(out, "message");
				buf_add_byte(out, '{');
				step_put_members(out, state->timeline, item->step);
				buf_add_byte(out, '}');
			}
			buf_add_byte(out, '}');
		}
		buf_add_byte(out, ']');
	}
	buf_add_byte(out, '}');
}

static void put_files(struct buf *out, const struct files *files)
{
	json_put_key(out, "files");
	buf_add_byte(out, '[');
	for (size_t i = 0; i < files->list.len; i++) {
		const struct file_state *file = &files->list.items[i];

		put_basis(out, NULL, file->basis);
		json_put_string(out, "path", file->path);
		json_put_string(out, "why", file->why);
		json_put_count(out, "changed", file->changed);
		json_put_bool(out, "deleted", file->deleted);
		if (file->has_content)
			json_put_count(out, "bytes", file->content.len);
		buf_add_byte(out, '}');
	}
	buf_add_byte(out, ']');
}

void state_put_members(struct buf *out, const struct state *state, bool whole)
{
	json_put_count(out, "total_tokens_in", state->tokens_in);
	json_put_count(out, "total_tokens_out", state->tokens_out);
	json_put_key(out, "open_calls");
	buf_add_byte(out, '[');
	for (size_t i = 0; i < state->open_calls.len; i++)
		buf_printf(out, "%s%zu", i ? "," : "", state->open_calls.items[i]->number);
	buf_add_byte(out, ']');
	put_basis(out, "tools", state->context.tools_basis);
	json_put_key(out, "names");
	buf_add_byte(out, '[');
	for (size_t i = 0; i < state->context.tools.len; i++) {
		json_add_comma(out);
		json_add_string(out, state->context.tools.items[i]);
	}
	buf_add_str(out, "]}");
	put_files(out, &state->files);
	put_context(out, state, whole);
}
