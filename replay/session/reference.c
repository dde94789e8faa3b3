#include "replay/session/reference.h"

#include "schema/adapters/adapter.h"

#define LISTED 6

struct matches {
	size_t count;
	struct reference first;
	struct buf list;
};

/* The text as a whole, and as SESSION:STEP. */
struct reading_of_text {
	struct slice session;
	uint64_t step;
};

static void add_match(struct matches *matches, const struct session_row *row, uint64_t step)
{
	if (!matches->count++)
		matches->first = (struct reference){row->id, step};
	if (matches->count > LISTED)
		return;
	buf_printf(&matches->list, "%s@%" PRIu64, matches->list.len ? ", " : "", row->id);
	if (step)
		buf_printf(&matches->list, ":%" PRIu64, step);
	buf_add_str(&matches->list, " (");
	text_clip(&matches->list, row->sandbox, 16);
	buf_add_byte(&matches->list, '/');
	text_clip(&matches->list, session_name(row), 40);
	buf_add_byte(&matches->list, ')');
}

static bool name_fits(struct slice name, struct slice text, bool whole)
{
	return text.len && (whole ? slice_equal(name, text) : slice_starts(name, text));
}

static bool fits(const struct session_row *row, struct slice text, bool whole)
{
	struct slice rest = text;
	uint64_t id = 0;

	if (whole && slice_skip(&rest, SLICE("@")) && slice_to_u64(rest, &id) && id == row->id)
		return true;
	if (name_fits(row->name, text, whole) || name_fits(row->alias, text, whole))
		return true;
	return slice_skip(&text, row->sandbox) && slice_skip(&text, SLICE("/")) &&
	       (name_fits(row->name, text, whole) || name_fits(row->alias, text, whole));
}

/* "@@12" is always the id, for when a sender has named a session "@12". */
static bool by_id_alone(struct catalog *catalog, const struct reading_of_text *reading,
			struct matches *exact, struct arena *arena, struct err *err)
{
	struct slice rest = reading->session;
	struct session_row row;
	uint64_t id = 0;

	if (!slice_skip(&rest, SLICE("@@")) || !slice_to_u64(rest, &id))
		return true;
	if (!catalog_get(catalog, id, arena, &row, err))
		return false;
	if (row.id)
		add_match(exact, &row, reading->step);
	return true;
}

static bool find_matches(struct catalog *catalog, const struct reading_of_text *readings,
			 size_t count, struct matches *exact, struct matches *partial,
			 struct err *err)
{
	struct arena arena = {0};
	struct session_row row = {0};
	bool ok = by_id_alone(catalog, &readings[count - 1], exact, &arena, err);
	bool settled = exact->count > 0;

	while (ok && !settled &&
	       (ok = catalog_next_uncounted(catalog, row.id, false, &arena, &row, err)) && row.id) {
		const struct adapter *adapter = adapter_by_number(row.format);

		/* Its alias may not have been worked out yet. */
		if (!row.counted && adapter && adapter->read_all)
			ok = catalog_get(catalog, row.id, &arena, &row, err);
		for (size_t i = 0; ok && i < count; i++) {
			if (fits(&row, readings[i].session, true))
				add_match(exact, &row, readings[i].step);
			else if (fits(&row, readings[i].session, false))
				add_match(partial, &row, readings[i].step);
		}
		arena_reset(&arena);
	}
	arena_free(&arena);
	return ok;
}

static bool choose(struct slice text, struct matches *matches, struct reference *ret,
		   struct err *err)
{
	*ret = matches->first;
	if (!matches->count)
		return err_set(err, ERR_MISSING,
			       "no session is called \"%.*s\"; `tracewax sessions` lists them",
			       SLICE_FMT(slice_head(text, 200)));
	return matches->count == 1 ||
	       err_set(err, ERR_USAGE, "\"%.*s\" could mean %zu sessions: %s%s. Give %s",
		       SLICE_FMT(slice_head(text, 100)), matches->count, buf_str(&matches->list),
		       matches->count > LISTED ? " and more" : "",
		       slice_starts(text, SLICE("@")) ? "@@ID, which is always an id" : "its @ID");
}

bool reference_resolve(struct catalog *catalog, struct slice text, unsigned flags,
		       struct reference *ret, struct err *err)
{
	struct reading_of_text readings[2] = {{text, 0}};
	const uint8_t *colon = text.len ? memrchr(text.ptr, ':', text.len) : NULL;
	struct matches exact = {0};
	struct matches partial = {0};
	size_t count = 1;

	if (colon && (flags & REFERENCE_STEP)) {
		readings[1].session = slice_head(text, (size_t)(colon - text.ptr));
		count += slice_to_u64(slice_from(text, readings[1].session.len + 1),
				      &readings[1].step) &&
			 readings[1].step;
	}
	if (!catalog_begin(catalog, err))
		return false;
	bool ok = find_matches(catalog, readings, count, &exact, &partial, err) &&
		  choose(text, exact.count || (flags & REFERENCE_EXACT) ? &exact : &partial, ret,
			 err);

	catalog_end(catalog);
	buf_free(&exact.list);
	buf_free(&partial.list);
	return ok;
}
