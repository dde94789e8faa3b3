#include "replay/verify/omissions.h"

#include <ctype.h>

#include "replay/verify/wording.h"
#include "schema/proof/fields.h"

/* RFC 3339 in UTC, as an exporter writes it, or "-", which gives an empty slice. */
static bool take_time(struct slice *value, struct slice *ret)
{
	const struct slice shape = SLICE("0000-00-00T00:00:00");

	*ret = (struct slice){0};
	if (slice_skip(value, SLICE("- ")))
		return true;
	bool ok =
		slice_cut(value, ' ', ret) && ret->len > shape.len && slice_ends(*ret, SLICE("Z"));

	for (size_t i = 0; ok && i < shape.len; i++)
		ok = (isdigit(ret->ptr[i]) ? '0' : ret->ptr[i]) == shape.ptr[i];
	return ok;
}

static void add_time(struct buf *out, const char *lead, struct slice time)
{
	if (time.len)
		buf_printf(out, "%s%.10s %.8s UTC", lead, (const char *)time.ptr,
			   (const char *)time.ptr + sizeof("2026-03-01"));
}

static bool add_outage(struct slice value, struct buf *out)
{
	static const struct {
		const char *cause, *lead, *from, *to, *open;
	} kinds[] = {
		{"unstarted", "no collector ran", " from ", " until its first start at ",
		 " at any time"},
		{"stopped", "the collector was stopped", " at ", " and started again at ",
		 " and had not started again"},
		{"crashed", "the collector crashed", " some time after ", " and started again at ",
		 ""},
		{"unheard", "the collector may be down: its last run has no stop record",
		 ", and it was last heard at ", " until ", ""},
		{"proxy_unheard", "a proxy may be down: its run has no stop record",
		 ", and it started at ", " until ", ""},
	};
	struct slice from, to;

	if (!take_time(&value, &from) || !take_time(&value, &to))
		return false;
	if (slice_skip(&value, SLICE("quiet "))) {
		buf_printf(out, "the expected sender %s", SHOWN(value));
		add_time(out, " was quiet from ", from);
		add_time(out, " until ", to);
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (!slice_is(value, kinds[i].cause))
			continue;
		buf_add_str(out, kinds[i].lead);
		add_time(out, kinds[i].from, from);
		add_time(out, kinds[i].to, to);
		buf_add_str(out, to.len ? "" : kinds[i].open);
		return true;
	}
	return false;
}

static bool add_refusal(struct slice value, struct buf *out)
{
	struct slice from, to, cause;
	uint64_t count = 0;

	if (!take_time(&value, &from) || !take_time(&value, &to) ||
	    !slice_cut(&value, ' ', &cause) || !slice_to_u64(value, &count))
		return false;
	if (slice_is(cause, "erased"))
		buf_printf(out, "at least %s, of which the cause is erased", COUNT(count));
	else
		buf_printf(out, "%s or event%s for %s", AMOUNT(count, "request"), plural(count),
			   SHOWN(cause));
	add_time(out, ", between ", from);
	add_time(out, " and ", to);
	return true;
}

static bool add_untested(struct slice value, struct buf *out)
{
	struct ranges sessions = {0};
	bool ok = ranges_parse(value, INT64_MAX, &sessions);
	uint64_t count = ranges_count(&sessions);

	if (ok)
		buf_printf(
			out,
			"left out %s that may have matched the query before an erasure or expiry: number%s %s",
			AMOUNT(count, "session"), plural(count), SHOWN(value));
	ranges_free(&sessions);
	return ok;
}

static bool add_erased_early(struct slice value, struct buf *out)
{
	buf_printf(
		out,
		"under a hold, after its release or inside the retention period, from sessions that the query covers or may have covered: numbers %s",
		SHOWN(value));
	return true;
}

static const struct {
	const char *field, *label, *if_none;
	/* False, with nothing added, if the value is unreadable. */
	bool (*add)(struct slice value, struct buf *out);
} omissions[] = {
	{"untested", "untested", NULL, add_untested},
	{"erased-early", "ERASED EARLY", NULL, add_erased_early},
	{"outage", "outages", "none stated", add_outage},
	{"refusal", "refusals", "none stated", add_refusal},
	{"problem", "log damage", NULL, NULL},
};

/* The last ones, since an outage that still lasts comes last. */
static void describe(size_t which, struct slice manifest, size_t most, struct buf *out)
{
	const char *label = omissions[which].label;
	struct slice value;
	size_t left = 0;

	for (struct slice rest = manifest;
	     fields_next_named(&rest, omissions[which].field, &value);)
		left++;
	if (!left && omissions[which].if_none)
		buf_printf(out, "%s\t%s\n", label, omissions[which].if_none);
	if (left > most) {
		buf_printf(out, "%s\t%zu are not listed (see --json); the others:\n", label,
			   left - most);
		label = "";
	}
	while (fields_next_named(&manifest, omissions[which].field, &value)) {
		if (left-- > most)
			continue;
		buf_printf(out, "%s\t", label);
		if (!omissions[which].add || !omissions[which].add(value, out))
			text_clip(out, value, SHOWN_CELLS);
		buf_add_byte(out, '\n');
		label = "";
	}
}

void omissions_describe(struct slice manifest, size_t most, struct buf *out)
{
	for (size_t i = 0; i < COUNT_OF(omissions); i++)
		describe(i, manifest, most, out);
}
