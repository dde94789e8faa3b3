#include "schema/proof/fields.h"

#include "schema/base/encoding.h"

void fields_put_count(struct buf *out, const char *name, uint64_t count)
{
	buf_printf(out, "%s %" PRIu64 "\n", name, count);
}

void fields_put_hash(struct buf *out, const char *name, struct hash hash)
{
	buf_printf(out, "%s %s\n", name, hash_base64(hash).text);
}

void fields_put_ranges(struct buf *out, const char *name, const struct ranges *ranges)
{
	buf_printf(out, "%s ", name);
	ranges_format(ranges, out);
	buf_add_byte(out, '\n');
}

bool fields_next(struct slice *fields, struct slice *ret_name, struct slice *ret_value)
{
	*ret_name = (struct slice){0};
	if (!slice_split(fields, '\n', ret_value))
		return false;
	slice_split(ret_value, ' ', ret_name);
	return true;
}

struct slice fields_unescape(struct slice value, struct arena *arena)
{
	uint8_t *text = arena_alloc(arena, value.len + 1);
	size_t len = 0;

	for (; slice_take_copy(&value, &text[len], 1); len++) {
		if (text[len] == '%' && !slice_skip(&value, SLICE("25")) &&
		    slice_skip(&value, SLICE("0A")))
			text[len] = '\n';
	}
	return slice_of(text, len);
}

bool fields_next_named(struct slice *fields, const char *name, struct slice *ret_value)
{
	for (struct slice found; fields_next(fields, &found, ret_value);)
		if (slice_is(found, name))
			return true;
	*ret_value = (struct slice){0};
	return false;
}

struct slice fields_raw(struct slice fields, const char *name)
{
	struct slice value;

	fields_next_named(&fields, name, &value);
	return value;
}

bool fields_have(struct slice fields, const char *name)
{
	return fields_next_named(&fields, name, &(struct slice){0});
}

struct slice fields_get(struct slice fields, const char *name, struct arena *arena)
{
	struct slice value = fields_raw(fields, name);

	return value.ptr ? fields_unescape(value, arena) : value;
}

bool fields_get_count(struct slice fields, const char *name, uint64_t *ret)
{
	return slice_to_u64(fields_raw(fields, name), ret);
}

bool fields_get_hash(struct slice fields, const char *name, struct hash *ret)
{
	return base64_decode_exact(fields_raw(fields, name), ret, HASH_SIZE);
}

bool fields_get_vkey(struct slice fields, const char *name, struct vkey *ret)
{
	struct arena arena = {0};
	struct err ignored;
	bool ok = vkey_parse(fields_get(fields, name, &arena), ret, &ignored) &&
		  ret->type == KEY_SIGNS;

	arena_free(&arena);
	return ok;
}
