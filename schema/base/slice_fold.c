/* Searching without regard to ASCII case. */
#include "schema/base/slice.h"

static uint8_t *folded(struct slice in)
{
	uint8_t *copy = mem_resize(NULL, in.len, 1);

	for (size_t i = 0; i < in.len; i++)
		copy[i] = in.ptr[i] >= 'A' && in.ptr[i] <= 'Z' ? in.ptr[i] | 0x20 : in.ptr[i];
	return copy;
}

size_t slice_find_folded(struct slice in, struct slice needle)
{
	uint8_t *text = folded(in);
	uint8_t *wanted = folded(needle);
	size_t at = slice_find(slice_of(text, in.len), slice_of(wanted, needle.len));

	free(text);
	free(wanted);
	return at;
}
