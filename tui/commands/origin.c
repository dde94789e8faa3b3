/* `origin`: show where a step's values came from, and where they went. */
#include "replay/search/origin.h"
#include "tui/cli/commands.h"
#include "tui/print/hits.h"

#define LINES_SHOWN 8

static void put_sighting(struct buf *out, const struct call *call, const struct sighting *sighting)
{
	struct buf encodings = {0};

	buf_add_byte(out, '{');
	hit_put_members(out, &sighting->hit);
	encodings_describe(sighting->encodings, &encodings);
	if (encodings.len)
		json_put_string(out, "through", buf_slice(&encodings));
	if (call->logs.len > 1)
		json_put_string(out, "log", slice_str(call->logs.items[sighting->log]));
	buf_add_byte(out, '}');
	buf_free(&encodings);
}

static void put_sightings(struct buf *out, const struct call *call, const char *key,
			  const struct sightings *sightings)
{
	json_put_key(out, key);
	buf_add_byte(out, '[');
	for (size_t i = 0; i < sightings->list.len; i++) {
		json_add_comma(out);
		put_sighting(out, call, &sightings->list.items[i]);
	}
	buf_add_byte(out, ']');
}

static void put_trail(struct buf *out, const struct call *call, const struct trail *trail)
{
	buf_add_byte(out, '{');
	json_put_string(out, "value", trail->value);
	json_put_string(out, "type", slice_str(value_kind_name(trail->kind)));
	json_put_string(out, "source", slice_str(source_name(trail->source)));
	if (trail->here.list.len) {
		json_put_key(out, "first");
		put_sighting(out, call, &trail->here.list.items[0]);
	}
	put_sightings(out, call, "here", &trail->here);
	json_put_count(out, "here_total", trail->here.total);
	put_sightings(out, call, "elsewhere", &trail->elsewhere);
	json_put_count(out, "elsewhere_total", trail->elsewhere.total);
	json_put_count(out, "other_sessions", trail->other_sessions);
	buf_add_str(out, "}\n");
}

static void print_sighting(struct buf *out, const char *lead, const struct sighting *sighting)
{
	struct buf encodings = {0};

	buf_printf(out, "  %-6s", lead);
	size_t used = print_reference(out, sighting->reference) + 12;

	buf_add_str(out, "  ");
	used += print_hit_subject(out, &sighting->hit);
	if (sighting->encodings) {
		buf_add_str(&encodings, " [");
		encodings_describe(sighting->encodings, &encodings);
		buf_add_byte(&encodings, ']');
		output_logged(out, buf_slice(&encodings), COLOUR_YELLOW);
	}
	buf_add_str(out, "  ");
	print_excerpt(out, sighting->hit.excerpt, used + encodings.len);
	buf_free(&encodings);
}

static void print_trail(struct buf *out, const struct origin *origin, const struct trail *trail,
			size_t most)
{
	uint64_t left = trail->here.total + trail->elsewhere.total;

	buf_printf(out, "\n%s ", value_kind_name(trail->kind));
	output_colour(out, COLOUR_BOLD);
	text_clip_path(out, trail->value, output_width() > 30 ? output_width() - 10 : 200);
	output_colour(out, trail->source >= SOURCE_TOOL ? COLOUR_YELLOW : COLOUR_NONE);
	buf_printf(out, "\n  from %s", source_words(trail->source));
	output_colour(out, COLOUR_NONE);
	if (trail->other_sessions)
		buf_printf(out, "; also in %s",
			   text_amount(trail->other_sessions, "other session").text);
	buf_add_byte(out, '\n');
	for (size_t i = 0; i < trail->here.list.len; i++) {
		const struct sighting *sighting = &trail->here.list.items[i];
		bool asked = sighting->hit.step == origin->step;

		if (i < most || asked) {
			print_sighting(out, asked ? "here" : i ? "then" : "first", sighting);
			left--;
		}
	}
	for (size_t i = 0; i < MIN(trail->elsewhere.list.len, most); i++, left--)
		print_sighting(out, "also", &trail->elsewhere.list.items[i]);
	if (left)
		buf_printf(out, "  and %s%s\n", text_amount(left, "more step").text,
			   most == LINES_SHOWN ? "; --all lists more" : "");
}

static void print_origin(struct buf *out, const struct call *call, const struct origin *origin,
			 struct slice reference)
{
	bool json = call_flag(call, "json");

	output_use_pager();
	if (!json) {
		print_reference(out, reference);
		buf_printf(out, " holds %s%zu value%s\n", origin->more_values ? "over " : "",
			   origin->trails.len, plural(origin->trails.len));
	}
	for (size_t i = 0; i < origin->trails.len && output_flush(out); i++) {
		if (json)
			put_trail(out, call, &origin->trails.items[i]);
		else
			print_trail(out, origin, &origin->trails.items[i],
				    call_flag(call, "all") ? SIZE_MAX : LINES_SHOWN);
	}
}

/* Those that were found in the open log. */
static void spell_sightings(struct reader *reader, const struct call *call, struct origin *origin)
{
	for (size_t i = 0; !call_flag(call, "json") && i < 2 * origin->trails.len; i++) {
		struct trail *trail = &origin->trails.items[i / 2];
		struct sightings *sightings = i % 2 ? &trail->elsewhere : &trail->here;

		for (size_t n = 0; n < sightings->list.len; n++) {
			struct sighting *sighting = &sightings->list.items[n];

			if (!sighting->reference.len)
				sighting->reference =
					reader_spell(reader, call, &sighting->hit, &origin->arena);
		}
	}
}

static bool look_elsewhere(struct reader *reader, const struct call *call, struct origin *origin,
			   struct err *err)
{
	const char *home = reader->log;

	do {
		while (!origin->sweep.done) {
			if (!origin_advance(origin, err))
				return false;
			progress_show("reading other sessions", origin->sweep.position,
				      origin->sweep.end);
		}
		reader_take_damage(reader, &origin->sweep);
		if (reader->catalog)
			spell_sightings(reader, call, origin);
		if (call->logs.len == 1)
			break;
		if (!reader_next_log(reader, call, err))
			return false;
		origin_enter(origin, reader->catalog, &reader->filter);
		origin->log = reader_log_number(reader, call);
		origin->sweep.done |= reader->log == home;
	} while (reader->catalog);
	return true;
}

static enum status run(struct call *call)
{
	struct reader reader = {0};
	struct timeline timeline = {0};
	struct origin origin = {.sweep.filter = &reader.filter, .reveal = call_reveals(call)};
	struct slice reference = {0};
	uint64_t step = 0;
	struct err err;
	bool ok = reader_open(&reader, call, &err) &&
		  reader_load(&reader, call->args.items[0], &timeline, &step, &err) &&
		  (step || err_set(&err, ERR_USAGE, "origin needs a step, as in %s:%zu",
				   call->args.items[0], MAX(timeline_length(&timeline), 1)));

	origin.sweep.catalog = reader.catalog;
	origin.log = reader_log_number(&reader, call);
	ok = ok && origin_start(&origin, &timeline, timeline_step(&timeline, step), &err);
	if (ok) {
		const struct hit asked =
			hit_at(&timeline, timeline_step(&timeline, step), &origin.arena);

		reference = reader_spell(&reader, call, &asked, &origin.arena);
		spell_sightings(&reader, call, &origin);
	}
	timeline_free(&timeline);
	ok = ok && (call_flag(call, "here") || look_elsewhere(&reader, call, &origin, &err));
	bool any = origin.trails.len;

	origin_rank(&origin);
	if (ok && origin.more_values)
		say("only the step's first %d values were followed", ORIGIN_TRAILS_MAX);
	if (ok && any)
		print_origin(&reader.out, call, &origin, reference);
	else if (ok)
		say("that step holds no address, URL, path, command or token; try `tracewax search`");
	origin_free(&origin);
	return reader_answer(&reader, ok, &err, any ? STATUS_DONE : STATUS_NO);
}

static const struct option command_options[] = {
	{"here", .help = "Look in this session only"},
	{"all", .help = "List up to 200 steps for each value, not 8"},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_origin = {
	.name = "origin",
	.group = GROUP_READ,
	.summary = "Show where a step's values came from, and where they went",
	.usage = "[BUNDLE] SESSION:STEP",
	.description =
		"For each address, URL, path, command and token in the step, says what brought\n"
		"it into the session (the user, the system prompt, a tool result, memory or\n"
		"nothing) and lists the steps that contain it, there and in other sessions. It\n"
		"also finds values that are wrapped or encoded as base64, hex or URLs. Filters\n"
		"apply to the other sessions. Exits 1 if the step contains no such value.",
	.examples = "tracewax origin run-7:12\n"
		    "tracewax origin run-7:12 --from 7d --json | jq '.elsewhere[].session'",
	.options = command_options,
	.min_args = 1,
	.max_args = 1,
	.bundles = true,
	.filters = true,
	.several_logs = true,
	.run = run,
};
