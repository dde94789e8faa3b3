#include "tui/cli/commands.h"
#include "tui/cli/print_hits.h"

static void print_hit(struct buf *out, const struct hit *hit, bool json)
{
	if (json) {
		buf_add_byte(out, '{');
		hit_put_members(out, hit);
		buf_add_str(out, "}\n");
		return;
	}
	size_t used = print_reference(out, hit->name, hit->step) + 4;

	buf_add_str(out, "  ");
	used += print_hit_subject(out, hit);
	buf_add_str(out, "  ");
	print_excerpt(out, hit->excerpt, used);
}

static bool print_hits(struct reader *reader, struct search *search, bool json, uint64_t limit,
		       uint64_t *ret_count, struct err *err)
{
	while (!search->sweep.done && *ret_count < limit) {
		if (!search_advance(search, err))
			return false;
		if (!search->hits.len) {
			progress_show("searching", search->sweep.position, search->sweep.end);
			continue;
		}
		progress_clear();
		for (size_t i = 0; i < search->hits.len && *ret_count < limit; i++, ++*ret_count)
			print_hit(&reader->out, &search->hits.items[i], json);
		search_forget(search);
		if (!output_flush_now(&reader->out))
			break;
	}
	return true;
}

static unsigned flags_of(const struct call *call)
{
	return (call_flag(call, "regex") ? PATTERN_REGEX : 0U) |
	       (call_flag(call, "ignore-case") ? PATTERN_ANY_CASE : 0U) |
	       (call_flag(call, "case-sensitive") ? PATTERN_EXACT_CASE : 0U);
}

static enum status run(struct call *call)
{
	struct reader reader = {0};
	struct search search = {.sweep.filter = &reader.filter, .reveal = call_reveals(call)};
	bool json = call_flag(call, "json");
	uint64_t limit = UINT64_MAX;
	uint64_t count = 0;
	struct err err;
	bool ok = call_count(call, "limit", &limit, &err) &&
		  pattern_compile(slice_str(call->args.items[0]), flags_of(call), &search.pattern,
				  &err) &&
		  reader_open(&reader, call, &err);

	search.sweep.catalog = reader.catalog;
	ok = ok && print_hits(&reader, &search, json, limit, &count, &err);
	reader_take_damage(&reader, &search.sweep);
	if (ok && pattern_gave_up(search.pattern))
		ok = err_set(&err, ERR_USAGE,
			     "the pattern was too costly for %" PRIu64
			     " texts, which were not searched; make it simpler",
			     pattern_gave_up(search.pattern));
	if (ok && !count && !json)
		say("no step matches%s",
		    filter_is_set(&reader.filter) ? " under these filters" : "");
	pattern_free(search.pattern);
	search_free(&search);
	enum status status = reader_finish(&reader, ok, &err);

	return status == STATUS_DONE && !count ? STATUS_NO : status;
}

const struct command command_search = {
	.name = "search",
	.group = GROUP_READ,
	.summary = "Find the steps that hold a text, in all sessions",
	.usage = "TEXT",
	.description =
		"Looks in the decoded text of every step and note, and prints a line for each\n"
		"that matches as it is found. Case matters only if TEXT has a capital letter.\n"
		"Every block is checked against the signed head. The exit status is 1 if\n"
		"nothing matches or the log is damaged.",
	.examples = "tracewax search paste.example.net\n"
		    "tracewax search --regex 'curl .*\\| *sh' --kind tool_call --from 7d\n"
		    "tracewax search --json -- --force | jq -r .session | sort -u",
	.options =
		(const struct option[]){
			{.name = "regex", .letter = 'e', .help = "TEXT is a PCRE2 pattern"},
			{.name = "ignore-case", .letter = 'i', .help = "Case never matters"},
			{.name = "case-sensitive", .letter = 's', .help = "Case always matters"},
			{.name = "limit", .value = "N", .help = "Stop after N steps"},
			OPTION_REVEAL,
			OPTION_JSON,
			{0},
		},
	.min_args = 1,
	.max_args = 1,
	.filters = true,
	.run = run,
};
