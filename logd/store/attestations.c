#include "logd/store/attestations.h"

static void add_cosignature(struct buf *out, struct slice body, const struct vkey *identity)
{
	struct checkpoint checkpoint;
	struct err ignored;

	if (!checkpoint_parse(body, &checkpoint, &ignored) ||
	    !checkpoint_is_from(&checkpoint, identity))
		return;
	if (!out->len)
		buf_add(out, body);
	note_merge(out, &checkpoint.note);
}

bool attestations_best_checkpoint(struct store *store, uint64_t size, struct buf *out,
				  struct err *err)
{
	struct query query = db_query(
		&store->db, "SELECT body FROM main.attestations WHERE kind = ?1 AND size = "
			    "(SELECT size FROM main.attestations WHERE kind = ?1 AND size >= ?2 "
			    "GROUP BY size ORDER BY count(*) DESC, size LIMIT 1) LIMIT ?3");
	struct checkpoint best;
	struct err ignored;

	out->len = 0;
	query_text(&query, ATTESTATION_COSIGNATURE);
	query_int(&query, size);
	query_int(&query, POLICY_NAMES_MAX);
	while (query_row(&query))
		add_cosignature(out, column_blob(&query, 0), &store->trust.identity);
	if (!query_finish(&query, err))
		return false;
	if (checkpoint_parse(buf_slice(out), &best, &ignored) && best.size >= size &&
	    store_extends(store, &best))
		return true;
	buf_set(out, buf_slice(&store->head_bytes));
	return store_make_durable(store, err);
}

bool attestations_nearest_cosigned(struct store *store, uint64_t size, struct buf *out,
				   struct err *err)
{
	uint64_t largest = 0;

	out->len = 0;
	return db_run(&store->db,
		      "SELECT max(size) FROM main.attestations WHERE kind = '" ATTESTATION_COSIGNATURE
		      "'",
		      &largest, err) &&
	       (!largest || attestations_best_checkpoint(store, MIN(size, largest), out, err));
}

bool attestations_nearest_timestamp(struct store *store, uint64_t size, struct buf *out,
				    struct err *err)
{
	struct query query = db_query(
		&store->db,
		"SELECT body FROM main.attestations WHERE kind = ?1 ORDER BY size < ?2, abs(size - ?2) LIMIT 1");

	query_text(&query, ATTESTATION_TIMESTAMP);
	query_int(&query, size);
	buf_set(out, query_row(&query) ? column_blob(&query, 0) : (struct slice){0});
	return query_finish(&query, err);
}
