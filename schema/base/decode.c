/* Reading base64 and integers. */
#include <sodium.h>

#include "schema/base/encoding.h"

static bool decode(struct slice text, void *out, size_t size, size_t *ret_len)
{
	/* Some libsodium releases read bytes above 127 as '/'. */
	for (size_t i = 0; i < text.len; i++)
		if (text.ptr[i] > 127)
			return false;
	return !text.len || sodium_base642bin(out, size, (const char *)text.ptr, text.len, NULL,
					      ret_len, NULL, BASE64_VARIANT) == 0;
}

bool base64_decode(struct slice text, struct buf *out)
{
	size_t len = 0;
	bool ok = decode(text, buf_reserve(out, text.len), text.len, &len);

	out->len += ok ? len : 0;
	return ok;
}

bool base64_decode_exact(struct slice text, void *out, size_t size)
{
	size_t len = 0;

	return decode(text, out, size, &len) && len == size;
}

uint64_t big_endian_take(struct slice *in, size_t size)
{
	uint64_t value = big_endian_get(in->ptr, MIN(size, in->len));

	*in = slice_from(*in, size);
	return value;
}

bool varint_take(struct slice *in, uint64_t *ret)
{
	uint64_t value = 0;

	for (size_t i = 0; i < MIN(in->len, 10); i++) {
		value |= (uint64_t)(in->ptr[i] & 0x7f) << (7 * i);
		if (in->ptr[i] < (i == 9 ? 2 : 0x80)) {
			*in = slice_from(*in, i + 1);
			*ret = value;
			return true;
		}
	}
	return false;
}
