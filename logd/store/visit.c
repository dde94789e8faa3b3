#include "logd/store/visit.h"

#include "logd/store/store_internal.h"
#include "schema/proof/fields.h"

bool store_block_hashed(struct store *store, uint64_t seq, const struct stored_block **ret,
			struct err *err)
{
	if (!store_block_unchecked(store, seq, ret, err))
		return false;
	stored_block_hash(store_cached(store, seq));
	return true;
}

bool store_record(struct store *store, uint64_t seq, const struct record **ret, struct err *err)
{
	const struct stored_block *stored = NULL;

	if (!store_block(store, seq, &stored, err))
		return err_wrap(err, "record %" PRIu64, seq);
	*ret = block_find(&stored->block, seq);
	return stored->proof != PROOF_FAILED ||
	       err_set(err, ERR_DAMAGED,
		       "record %" PRIu64 " does not match what was signed; run `tracewax verify`",
		       seq);
}

bool store_visit(struct store *store, const struct ranges *ranges, bool checked,
		 record_visit_fn *visit, void *context, struct err *err)
{
	for (size_t i = 0; i < ranges->len; i++) {
		for (uint64_t seq = ranges->items[i].first; seq < ranges->items[i].end;) {
			const struct stored_block *stored = NULL;
			const struct record *record = NULL;

			if (checked ? store_record(store, seq, &record, err)
				    : store_block_unchecked(store, seq, &stored, err)) {
				if (!visit(context,
					   checked ? record : block_find(&stored->block, seq), err))
					return false;
				seq++;
			} else if (checked || err->kind != ERR_DAMAGED ||
				   !store_next_block(store, seq, &seq, err)) {
				return false;
			}
		}
	}
	return true;
}

struct slice environment_of(struct environments *known, struct store *store, uint64_t sender)
{
	uint64_t *place = map_put(&known->places, map_key(&sender));
	const struct record *record = NULL;
	struct err ignored;

	if (!*place) {
		struct slice *name = LIST_PUSH(&known->names);

		*place = known->names.len;
		if (sender && store_record(store, sender, &record, &ignored) &&
		    record->kind == RECORD_SENDER)
			*name = fields_get(record->payload, "env", &known->arena);
	}
	return known->names.items[*place - 1];
}

void environments_free(struct environments *known)
{
	map_free(&known->places);
	free(known->names.items);
	arena_free(&known->arena);
}
