#include "schema/proof/trust.h"

#include "schema/proof/fields.h"

bool genesis_parse(const struct record *record, struct genesis *ret, struct err *err)
{
	uint64_t format = 0;

	if (record->kind == RECORD_GENESIS && record->seq == 0 &&
	    fields_get_count(record->payload, "format", &format) && format == LOG_FORMAT &&
	    fields_get_vkey(record->payload, "identity", &ret->identity) &&
	    fields_get_vkey(record->payload, "epoch", &ret->epoch) &&
	    fields_get_vkey(record->payload, "authority", &ret->authority))
		return true;
	*ret = (struct genesis){0};
	return err_set(err, ERR_DAMAGED, "record 0 does not name the log's keys");
}

bool trust_parse(struct slice text, struct trust *ret, struct err *err)
{
	struct arena arena = {0};
	uint64_t format = 0;

	if (!fields_get_count(text, "tracewax-trust", &format))
		return err_set(err, ERR_INPUT,
			       "not a trust file; the log's keeper gets one from `tracewax trust`");
	if (format != LOG_FORMAT)
		return err_set(err, ERR_INPUT,
			       "a trust file of format %" PRIu64 "; upgrade tracewax", format);
	bool ok = fields_get_vkey(text, "identity", &ret->identity) &&
		  slice_is(fields_get(text, "origin", &arena), ret->identity.name) &&
		  fields_get_hash(text, "genesis", &ret->genesis);

	arena_free(&arena);
	return ok || err_set(err, ERR_INPUT, "its origin, identity or genesis line is damaged");
}

bool revocations_parse(struct slice text, struct revocations *ret, struct err *err)
{
	return (ranges_parse(fields_raw(text, "revoked"), INT64_MAX, &ret->records) &&
		(!fields_have(text, "revocation") ||
		 (fields_get_count(text, "revocation", &ret->last) &&
		  fields_get_hash(text, "revocation-hash", &ret->hash)))) ||
	       err_set(err, ERR_INPUT, "its lines on revoked keys are damaged");
}

bool trust_equal(const struct trust *a, const struct trust *b)
{
	return vkey_equal(&a->identity, &b->identity) && hash_equal(a->genesis, b->genesis);
}
