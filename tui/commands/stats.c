/* `stats`: count what the log holds, what it cost, and its size. */
#include "replay/cost/stats_table.h"
#include "tui/cli/commands.h"
#include "tui/cli/masking.h"
#include "tui/cli/spinner.h"
#include "tui/common/log_reader.h"
#include "tui/common/settings_record.h"
#include "tui/print/json.h"

static void put_total(struct buf *out, const struct total *total, bool steps)
{
	json_put_count(out, "sessions", total->sessions);
	if (steps) {
		json_put_count(out, "steps", total->tally.steps);
		json_put_count(out, "tool_calls", total->tally.tool_calls);
		json_put_count(out, "tool_results", total->tally.tool_results);
		json_put_count(out, "errors", total->tally.errors);
		json_put_count(out, "denials", total->tally.denials);
		json_put_count(out, "unparsed", total->tally.unparsed);
		json_put_count(out, "erased", total->tally.erased);
	}
	json_put_count(out, "tokens_in", total->cost.tokens_in);
	json_put_count(out, "tokens_out", total->cost.tokens_out);
	json_put_count(out, "tokens_cached", total->cost.tokens_cached);
	cost_put_members(out, &total->cost);
}

static void add_groups_json(struct reader *reader, const struct call *call,
			    const struct stats *stats)
{
	struct buf *out = &reader->out;

	for (size_t i = 0; i < stats->groups.len; i++) {
		const struct total *group = &stats->groups.items[i];

		buf_add_byte(out, '{');
		json_put_string_or_null(out, grouping_name(stats->by),
					total_key(group, call_reveals(call)));
		put_total(out, group, stats->by != GROUP_BY_MODEL);
		reader_put_log(reader, call);
		buf_add_str(out, "}\n");
	}
}

static void add_json(struct reader *reader, const struct call *call, const struct stats *stats)
{
	const struct store *store = reader->catalog->store;
	struct buf *out = &reader->out;
	buf_add_byte(out, '{');
	json_put_string(out, "origin", slice_str(store->trust.identity.name));
	json_put_count(out, "log_format", LOG_FORMAT);
	json_put_count(out, "records", stats->records);
	json_put_count(out, "tail_records", stats->tail_records);
	json_put_count(out, "blocks", stats->blocks);
	put_total(out, &stats->all, true);
	json_put_string(out, "prices_date", stats->prices->date);
	json_put_time(out, "start", stats->all.tally.start);
	json_put_time(out, "end", stats->all.tally.end);
	json_put_count(out, "raw_bytes", stats->raw_bytes);
	json_put_count(out, "disk_bytes", stats->disk_bytes);
	reader_put_log(reader, call);
	buf_add_str(out, "}\n");
}

static void add_groups_text(struct reader *reader, const struct call *call,
			    const struct stats *stats)
{
	struct buf *out = &reader->out;
	struct page page = {0};
	struct buf notes = {0};

	if (call->logs.len > 1) {
		output_logged(out, slice_str(reader->log), COLOUR_BOLD);
		buf_add_byte(out, '\n');
	}
	stats_add_table(stats, output_width(), call_reveals(call), &page);
	for (size_t i = 0; i < page.lines.len; i++) {
		output_logged(out, page.lines.items[i].text, i ? COLOUR_NONE : COLOUR_BOLD);
		buf_add_byte(out, '\n');
	}
	stats_add_cost_notes(stats, call_reveals(call), &notes);
	buf_add_str(out, notes.len ? "\n" : "");
	output_columns(out, buf_slice(&notes));
	buf_free(&notes);
	page_free(&page);
}

static void add_text(struct reader *reader, const struct call *call, const struct stats *stats)
{
	const struct store *store = reader->catalog->store;
	struct buf *out = &reader->out;
	const struct tally *tally = &stats->all.tally;
	const struct cost *cost = &stats->all.cost;
	struct buf lines = {0};

	output_logged(out, slice_str(store->trust.identity.name), COLOUR_BOLD);
	buf_printf(out, ", format %d", LOG_FORMAT);
	if (call->logs.len > 1) {
		buf_add_str(out, ", in ");
		text_escape(out, slice_str(reader->log));
	}
	buf_add_byte(out, '\n');
	if (reader->catalog->bundle)
		buf_printf(
			&lines,
			"records\t%s of the log's %s are in this bundle: its sessions', and the log's own that bear on them\n",
			text_count(stats->held_records).text, text_count(stats->records).text);
	else
		buf_printf(&lines, "records\t%s, in %s and a tail of %s\n",
			   text_count(stats->records).text,
			   text_amount(stats->blocks, "block").text,
			   text_count(stats->tail_records).text);
	buf_printf(&lines, "sessions\t%s\n", text_count(stats->all.sessions).text);
	buf_printf(&lines, "steps\t%s: %s tool calls, %s errors, %s unparsed, %s erased\n",
		   text_count(tally->steps).text, text_count(tally->tool_calls).text,
		   text_count(tally->errors).text, text_count(tally->unparsed).text,
		   text_count(tally->erased).text);
	buf_printf(&lines, "tokens\t%s in, %s out", text_count(cost->tokens_in).text,
		   text_count(cost->tokens_out).text);
	if (cost->tokens_cached)
		buf_printf(&lines, "; %s of those in came from a cache",
			   text_count(cost->tokens_cached).text);
	buf_add_byte(&lines, '\n');
	stats_add_cost_notes(stats, call_reveals(call), &lines);
	if (tally->start != TIME_NONE)
		buf_printf(&lines, "period\t%s to %s\n",
			   time_local(tally->start, "%Y-%m-%d %H:%M").text,
			   time_local(tally->end, "%Y-%m-%d %H:%M %Z").text);
	buf_printf(&lines, "size\t%s of records in %s on disk\n", text_bytes(stats->raw_bytes).text,
		   text_bytes(stats->disk_bytes).text);
	output_columns(out, buf_slice(&lines));
	buf_free(&lines);
}

static bool count_log(struct reader *reader, const struct call *call, struct stats stats,
		      struct err *err)
{
	const bool json = call_flag(call, "json");
	struct spinner spinner;

	settings_record_prices(SETTINGS_USER(reader, call));
	spinner_start(&spinner, "counting");
	bool ok = stats_begin(reader->catalog, &reader->filter, &stats, err);

	while (ok && !stats.done)
		ok = stats_advance(&stats, err);
	spinner_stop(&spinner);
	reader->damaged |= stats.sweep.damage.kind != ERR_NONE;
	if (ok && stats.by)
		(json ? add_groups_json : add_groups_text)(reader, call, &stats);
	else if (ok)
		(json ? add_json : add_text)(reader, call, &stats);
	stats_free(&stats);
	return ok;
}

#define GROUPINGS_OFFERED "day, week, month, project, user, harness, model"

static bool read_grouping(const struct call *call, enum grouping *ret, struct err *err)
{
	const char *name = call_value(call, "by");

	for (*ret = name ? GROUP_BY_DAY : GROUP_BY_NOTHING; name && *ret < GROUPINGS; ++*ret)
		if (!strcmp(name, grouping_name(*ret)))
			return true;
	return !name || err_set(err, ERR_USAGE, "--by takes one of " GROUPINGS_OFFERED);
}

static enum status run(struct call *call)
{
	struct reader reader = {0};
	struct prices prices = {0};
	struct stats stats = {.prices = &prices};
	struct err err;
	bool ok = read_grouping(call, &stats.by, &err) && prices_load(&prices, &err);

	while (ok && (ok = reader_next_log(&reader, call, &err)) && reader.catalog)
		ok = count_log(&reader, call, stats, &err);
	prices_free(&prices);
	return reader_finish(&reader, ok, &err);
}

static const struct option command_options[] = {
	{"by", "WHAT", .help = "Group by day, week, month, project, user, harness or model",
	 .offers = GROUPINGS_OFFERED},
	OPTION_REVEAL,
	OPTION_JSON,
	{0},
};

const struct command command_stats = {
	.name = "stats",
	.group = GROUP_READ,
	.summary = "Count what the log holds, what it cost, and its size",
	.usage = "[BUNDLE]",
	.description =
		"Counts sessions, steps, tokens and their cost at list prices. Only steps that\n"
		"pass the filters count, and with --model only that model's tokens. Records and\n"
		"sizes are always the whole log's. Several logs are counted one by one. Most\n"
		"counts come from signed summaries; `tracewax verify` checks the records too.\n\n"
		"A + after a cost means that it leaves out tokens that have no price. Put your\n"
		"own prices, in dollars a million tokens, in ~/.config/tracewax/prices:\n\n"
		"  [model my-model]\n  input = 3\n  output = 15\n  cache-read = 0.30",
	.examples = "tracewax stats --from 7d\n"
		    "tracewax stats --from 7d --by project\n"
		    "tracewax stats --user dana --by day --json",
	.options = command_options,
	.bundles = true,
	.filters = true,
	.several_logs = true,
	.run = run,
};
