#include "tests/fuzz/fuzz.h"

#define PICK_TRIES 200

size_t dice_roll(uint64_t *dice, size_t sides)
{
	*dice = *dice * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return sides ? (size_t)(*dice >> 33) % sides : 0;
}

struct slice dice_pick_value(uint64_t *dice, struct slice bytes, bool member)
{
	size_t at = dice_roll(dice, bytes.len);
	struct json key;
	struct json value;
	struct err err;

	for (size_t tries = 0; at < bytes.len && tries < PICK_TRIES; at++) {
		struct slice rest = slice_from(bytes, at + 1);

		if (!bytes.ptr[at] || !strchr("{[,", bytes.ptr[at]))
			continue;
		tries++;
		if (!json_parse_next(&rest, &key, &err))
			continue;
		if (!slice_skip(&rest, SLICE(":")))
			return json_raw(key);
		if (json_parse_next(&rest, &value, &err))
			return member ? slice_of(key.ptr, (size_t)(value.ptr - key.ptr) + value.len)
				      : json_raw(value);
	}
	return slice_head(bytes, 0);
}

struct slice dice_pick_lines(uint64_t *dice, struct slice bytes)
{
	size_t start = dice_roll(dice, bytes.len);
	struct slice line;

	while (start && bytes.ptr[start - 1] != '\n')
		start--;
	struct slice rest = slice_from(bytes, start);

	for (size_t count = dice_roll(dice, 4) + 1; count; count--)
		slice_split(&rest, '\n', &line);
	return slice_head(slice_from(bytes, start), bytes.len - start - rest.len);
}
