#include "replay/verify/salvaged.h"

#include "schema/proof/fields.h"

#define FAULTS_MAX 16

static void read_ranges(struct slice fields, const char *name, struct ranges *ret)
{
	if (!ranges_parse(fields_raw(fields, name), INT64_MAX, ret))
		ranges_free(ret);
}

void salvaged_read(const struct record *genesis, struct arena *arena, struct salvaged *ret,
		   struct ranges *ret_revoked)
{
	struct slice kind, fields = genesis->payload;

	if (!fields_raw(fields, "salvaged-identity").len)
		return;
	ret->identity = fields_get(fields, "salvaged-identity", arena);
	ret->time = genesis->time;
	ret->records = INT64_MAX;
	fields_get_count(fields, "salvaged-records", &ret->records);
	read_ranges(fields, "lost", &ret->lost);
	read_ranges(fields, "salvaged-revoked", ret_revoked);
	read_ranges(fields, "salvaged-early", &ret->early);
	while (ret->faults.len < FAULTS_MAX &&
	       fields_next_named(&fields, "salvaged-problem", &kind)) {
		bool known = false;

		for (size_t i = 0; i < ret->faults.len; i++)
			known |= slice_equal(ret->faults.items[i], kind);
		if (!known)
			*LIST_PUSH(&ret->faults) = arena_copy(arena, kind);
	}
}

void salvaged_free(struct salvaged *salvaged)
{
	ranges_free(&salvaged->lost);
	ranges_free(&salvaged->early);
	free(salvaged->faults.items);
}
