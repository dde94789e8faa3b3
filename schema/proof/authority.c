#include "schema/proof/authority.h"

#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

#define FIELD "signature "
#define FIELD_SIZE (sizeof(FIELD) - 1 + (SIGNATURE_SIZE + 2) / 3 * 4 + 1)

bool authority_must_sign(uint8_t kind)
{
	return kind == RECORD_KEY_REVOKED || kind == RECORD_ERASE || kind == RECORD_HOLD ||
	       kind == RECORD_RELEASE || kind == RECORD_RETENTION;
}

void authority_add_message(struct buf *out, const struct record *place, struct hash genesis,
			   struct slice order)
{
	fields_put_count(out, "tracewax-order", LOG_FORMAT);
	fields_put_hash(out, "genesis", genesis);
	fields_put_count(out, "kind", place->kind);
	fields_put_count(out, "seq", place->seq);
	fields_put_hash(out, "prev", place->prev);
	buf_add(out, order);
}

bool authority_signed(const struct record *record, struct hash genesis,
		      const struct vkey *authority)
{
	uint8_t signature[SIGNATURE_SIZE];
	struct slice field = record->payload;
	struct buf message = {0};
	struct slice order, text;

	if (field.len < FIELD_SIZE || !slice_take(&field, field.len - FIELD_SIZE, &order) ||
	    !slice_skip(&field, SLICE(FIELD)) || !slice_cut(&field, '\n', &text) ||
	    !base64_decode_exact(text, signature, sizeof(signature)))
		return false;
	authority_add_message(&message, record, genesis, order);
	bool ok = vkey_verify(authority, buf_slice(&message), slice_of(signature, SIGNATURE_SIZE));

	buf_free(&message);
	return ok;
}
