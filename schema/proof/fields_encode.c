/* Writing fields, and with them record 0, a trust file and a retention policy. */
#include "schema/base/timestamp.h"
#include "schema/proof/fields.h"
#include "schema/proof/terms.h"
#include "schema/proof/trust.h"

void fields_put(struct buf *out, const char *name, struct slice value)
{
	buf_add_str(out, name);
	buf_add_byte(out, ' ');
	for (size_t i = 0; i < value.len; i++) {
		if (value.ptr[i] == '%' || value.ptr[i] == '\n')
			buf_printf(out, "%%%02X", value.ptr[i]);
		else
			buf_add_byte(out, value.ptr[i]);
	}
	buf_add_byte(out, '\n');
}

void fields_put_vkey(struct buf *out, const char *name, const struct vkey *key)
{
	struct buf text = {0};

	vkey_format(key, &text);
	fields_put(out, name, buf_slice(&text));
	buf_free(&text);
}

void genesis_format(const struct genesis *genesis, struct buf *out)
{
	fields_put_count(out, "format", LOG_FORMAT);
	fields_put_vkey(out, "identity", &genesis->identity);
	fields_put_vkey(out, "epoch", &genesis->epoch);
	fields_put_vkey(out, "authority", &genesis->authority);
}

void trust_format(const struct trust *trust, struct buf *out)
{
	fields_put_count(out, "tracewax-trust", LOG_FORMAT);
	fields_put(out, "origin", slice_str(trust->identity.name));
	fields_put_vkey(out, "identity", &trust->identity);
	fields_put_hash(out, "genesis", trust->genesis);
}

void revocations_format(const struct revocations *revocations, struct buf *out)
{
	if (revocations->last) {
		fields_put_count(out, "revocation", revocations->last);
		fields_put_hash(out, "revocation-hash", revocations->hash);
	}
	if (revocations->records.len)
		fields_put_ranges(out, "revoked", &revocations->records);
}

void retention_format(const struct retention *retention, struct buf *out)
{
	struct buf value = {0};

	fields_put_count(out, "floor", (uint64_t)(retention->floor / TIME_SECOND));
	for (size_t i = 0; i < retention->rules.len; i++) {
		value.len = 0;
		buf_printf(&value, "%" PRId64 " ", retention->rules.items[i].age / TIME_SECOND);
		buf_add(&value, retention->rules.items[i].env);
		fields_put(out, "keep", buf_slice(&value));
	}
	buf_free(&value);
}
