#include "replay/verify/revocations.h"

#include "replay/verify/salvaged.h"
#include "schema/proof/authority.h"
#include "schema/proof/fields.h"

static bool add_salvaged(struct store *store, struct revocations *ret, struct err *err)
{
	const struct record *genesis = NULL;
	struct salvaged salvaged = {0};
	struct arena arena = {0};

	if (!store_record(store, 0, &genesis, err))
		return false;
	salvaged_read(genesis, &arena, &salvaged, &ret->records);
	salvaged_free(&salvaged);
	arena_free(&arena);
	return true;
}

static bool add_revocation(struct store *store, uint64_t seq, struct revocations *ret,
			   struct err *err)
{
	const struct record *record = NULL;
	uint64_t from = 0;

	if (!store_record(store, seq, &record, err))
		return false;
	if (record->kind != RECORD_KEY_REVOKED ||
	    !authority_signed(record, store->trust.genesis, &store->genesis.authority) ||
	    !fields_get_count(record->payload, "from", &from))
		return err_set(err, ERR_DAMAGED,
			       "record %" PRIu64 " is no valid revocation; run `tracewax verify`",
			       seq);
	ret->last = seq;
	ret->hash = record->hash;
	ranges_add(&ret->records, from, seq);
	return true;
}

bool revocations_find(struct directory *directory, struct revocations *ret, struct err *err)
{
	bool ok = add_salvaged(directory->store, ret, err);

	for (uint64_t seq = 0;
	     ok && (seq = directory_next_mark(directory, RECORD_KEY_REVOKED, seq));)
		ok = add_revocation(directory->store, seq, ret, err);
	return ok;
}
