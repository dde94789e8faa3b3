#include "logd/index/standing.h"

#include "logd/store/sweep.h"
#include "schema/proof/authority.h"

struct loading {
	const struct store *store;
	struct terms *terms;
};

bool standing_marks(struct store *store, uint8_t kind, struct ranges *out, struct err *err)
{
	struct query query = db_query(
		&store->db, "SELECT seq FROM marks WHERE kind = ? AND seq BETWEEN 0 AND ? - 1");

	query_int(&query, kind);
	query_int(&query, store->sealed);
	while (query_row(&query))
		ranges_add(out, column_int(&query, 0), column_int(&query, 0) + 1);
	return query_finish(&query, err);
}

static bool take_order(void *context, const struct record *record, struct err *err)
{
	const struct loading *loading = context;
	const struct store *store = loading->store;

	return ((!authority_must_sign(record->kind) ||
		 authority_signed(record, store->trust.genesis, &store->genesis.authority)) &&
		terms_read(loading->terms, record)) ||
	       err_set(err, ERR_DAMAGED,
		       "record %" PRIu64
		       " is no valid order of the authority; run `tracewax verify`",
		       record->seq);
}

bool standing_load(struct store *store, struct terms *ret, struct err *err)
{
	struct ranges orders = {0};
	bool ok = true;

	terms_free(ret);
	for (uint8_t kind = RECORD_ERASE; ok && kind <= RECORD_EXPIRE; kind++)
		ok = standing_marks(store, kind, &orders, err);
	ok = ok &&
	     sweep_records(store, &orders, true, take_order, &(struct loading){store, ret}, err);
	ranges_free(&orders);
	return ok;
}
