#include "schema/base/slice.h"

bool slice_take_copy(struct slice *in, void *out, size_t size)
{
	if (in->len < size)
		return false;
	memcpy(out, in->ptr, size);
	*in = slice_from(*in, size);
	return true;
}

bool slice_copy(struct slice in, void *out, size_t size)
{
	return in.len == size && slice_take_copy(&in, out, size);
}

bool slice_skip(struct slice *in, struct slice prefix)
{
	if (!slice_starts(*in, prefix))
		return false;
	*in = slice_from(*in, prefix.len);
	return true;
}

bool slice_cut(struct slice *in, uint8_t mark, struct slice *ret)
{
	const uint8_t *at = in->len ? memchr(in->ptr, mark, in->len) : NULL;

	if (!at)
		return false;
	*ret = slice_of(in->ptr, (size_t)(at - in->ptr));
	*in = slice_from(*in, ret->len + 1);
	return true;
}

bool slice_split(struct slice *in, uint8_t mark, struct slice *ret)
{
	return in->len && (slice_cut(in, mark, ret) || slice_take(in, in->len, ret));
}

size_t slice_find(struct slice in, struct slice needle)
{
	if (!needle.len)
		return 0;
	const uint8_t *at = in.len ? memmem(in.ptr, in.len, needle.ptr, needle.len) : NULL;

	return at ? (size_t)(at - in.ptr) : SLICE_NOT_FOUND;
}

static bool is_blank(uint8_t byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

struct slice slice_trim(struct slice in)
{
	while (in.len && is_blank(in.ptr[0]))
		in = slice_from(in, 1);
	while (in.len && is_blank(in.ptr[in.len - 1]))
		in.len--;
	return in;
}

bool slice_to_u64(struct slice in, uint64_t *ret)
{
	uint64_t value = 0;

	if (!in.len || (in.len > 1 && in.ptr[0] == '0'))
		return false;
	for (size_t i = 0; i < in.len; i++) {
		uint64_t digit = (uint64_t)in.ptr[i] - '0';

		if (digit > 9 || value > (UINT64_MAX - digit) / 10)
			return false;
		value = value * 10 + digit;
	}
	*ret = value;
	return true;
}
