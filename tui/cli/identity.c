#include "tui/cli/identity.h"

#include "schema/codec/json_write.h"

void identity_add(struct buf *out, const struct call *call, const struct trust *trust)
{
	struct buf key = {0};

	if (!call_flag(call, "json")) {
		trust_format(trust, out);
		return;
	}
	vkey_format(&trust->identity, &key);
	buf_add_byte(out, '{');
	json_put_string(out, "origin", slice_str(trust->identity.name));
	json_put_string(out, "identity", buf_slice(&key));
	json_put_string(out, "genesis", slice_str(hash_base64(trust->genesis).text));
	buf_add_str(out, "}\n");
	buf_free(&key);
}
