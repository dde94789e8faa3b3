#include "schema/codec/flatted.h"

#define DEPTH_MAX 256

struct slot {
	struct json value;
	bool open;
};

struct expansion {
	LIST(struct slot) slots;
	struct buf *out;
	size_t budget;
};

static bool expand(struct expansion *expansion, struct json value, unsigned depth, struct err *err);

static bool follow(struct expansion *expansion, uint64_t index, unsigned depth, struct err *err)
{
	if (index >= expansion->slots.len)
		return err_set(err, ERR_INPUT, "a flatted reference points past the end");
	struct slot *slot = &expansion->slots.items[index];

	if (slot->open) {
		buf_add_str(expansion->out, "\"[circular]\"");
		return true;
	}
	slot->open = true;
	bool ok = expand(expansion, slot->value, depth, err);

	slot->open = false;
	return ok;
}

static bool expand(struct expansion *expansion, struct json value, unsigned depth, struct err *err)
{
	struct buf *out = expansion->out;
	const char *comma = "";

	/* Each visit is charged in full, so time is bounded as well as size. */
	if (value.len + 16 > expansion->budget || depth > DEPTH_MAX)
		return err_set(err, ERR_INPUT, "its flatted references expand too far");
	expansion->budget -= value.len + 16;
	if (json_type(value) < JSON_ARRAY) {
		buf_add(out, json_raw(value));
		return true;
	}
	buf_add_byte(out, value.ptr[0]);
	JSON_EACH (item, value) {
		uint64_t index = UINT64_MAX;

		buf_add_str(out, comma);
		comma = ",";
		buf_add(out, json_raw(item.key));
		buf_add_str(out, item.key.len ? ":" : "");
		if (json_type(item.value) == JSON_STRING && !json_to_u64(item.value, &index))
			return err_set(err, ERR_INPUT, "a flatted reference is not a number");
		if (json_type(item.value) == JSON_STRING
			    ? !follow(expansion, index, depth + 1, err)
			    : !expand(expansion, item.value, depth + 1, err))
			return false;
	}
	buf_add_byte(out, value.ptr[value.len - 1]);
	return true;
}

bool flatted_expand(struct json table, struct buf *out, struct err *err)
{
	struct expansion expansion = {.out = out,
				      .budget = MIN(8 * MIB + 200 * table.len, 256 * MIB)};

	JSON_EACH (item, table)
		LIST_PUSH(&expansion.slots)->value = item.value;
	bool ok = follow(&expansion, 0, 0, err);

	free(expansion.slots.items);
	return ok;
}
