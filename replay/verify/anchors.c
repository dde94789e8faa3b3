#include "replay/verify/anchors.h"

#include <stdlib.h>

#include "schema/base/file.h"

bool anchors_read_text(const char *path, struct buf *out, struct err *err)
{
	struct buf raw = {0};
	bool ok = file_read(path, NOTE_SIZE_MAX, &raw, err);
	struct slice rest = buf_slice(&raw);
	struct slice line;

	slice_skip(&rest, SLICE("\xef\xbb\xbf"));
	rest = slice_trim(rest);
	while (slice_split(&rest, '\n', &line)) {
		buf_add(out, slice_head(line, line.len - slice_ends(line, SLICE("\r"))));
		buf_add_byte(out, '\n');
	}
	buf_free(&raw);
	return ok;
}

bool anchors_add_checkpoint(struct anchors *anchors, struct slice bytes, const char *from,
			    struct err *err)
{
	struct anchor anchor = {0};

	buf_add(&anchor.bytes, bytes);
	if (!checkpoint_parse(buf_slice(&anchor.bytes), &anchor.checkpoint, err)) {
		buf_free(&anchor.bytes);
		return false;
	}
	anchor.from = mem_printf("%s", from);
	*LIST_PUSH(&anchors->checkpoints) = anchor;
	return true;
}

bool anchors_add_pin(struct anchors *anchors, const char *dir, struct err *err)
{
	struct pin pin = {0};
	bool ok = pin_load(dir, &pin, err) &&
		  (!pin.bytes.len ||
		   anchors_add_checkpoint(anchors, buf_slice(&pin.bytes), "the pin", err));

	anchors->pinned = ok && pin.found;
	if (anchors->pinned)
		*LIST_PUSH(&anchors->identities) = (struct claim){pin.trust, mem_printf("the pin")};
	pin_free(&pin);
	return ok;
}

bool anchors_add_trust_file(struct anchors *anchors, const char *path, struct err *err)
{
	struct buf text = {0};
	struct trust trust;
	bool ok = anchors_read_text(path, &text, err) &&
		  (trust_parse(buf_slice(&text), &trust, err) || err_wrap(err, "%s", path));

	if (ok)
		*LIST_PUSH(&anchors->identities) =
			(struct claim){trust, mem_printf("the trust file %s", path)};
	buf_free(&text);
	return ok;
}

bool anchors_add_checkpoint_file(struct anchors *anchors, const char *path, struct err *err)
{
	char *from = mem_printf("the checkpoint in %s", path);
	struct buf text = {0};
	bool ok = anchors_read_text(path, &text, err) &&
		  (anchors_add_checkpoint(anchors, buf_slice(&text), from, err) ||
		   err_wrap(err, "%s", path));

	buf_free(&text);
	free(from);
	return ok;
}

void anchors_free(struct anchors *anchors)
{
	for (size_t i = 0; i < anchors->identities.len; i++)
		free(anchors->identities.items[i].from);
	for (size_t i = 0; i < anchors->checkpoints.len; i++) {
		buf_free(&anchors->checkpoints.items[i].bytes);
		free(anchors->checkpoints.items[i].from);
	}
	free(anchors->identities.items);
	free(anchors->checkpoints.items);
	*anchors = (struct anchors){0};
}

bool anchors_glance(const struct anchors *anchors, struct store *store, uint64_t *ret_anchored,
		    struct err *err)
{
	const struct err *faults[] = {&store->genesis_fault, &store->head_fault,
				      &store->tail_fault};
	uint64_t anchored = 0;

	*ret_anchored = 0;
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		if (faults[i]->kind)
			return err_set(err, ERR_DAMAGED, "%s", faults[i]->text);
	for (size_t i = 0; i < anchors->identities.len; i++)
		if (!trust_equal(&anchors->identities.items[i].trust, &store->trust))
			return err_set(err, ERR_DAMAGED, "this is not the log that %s names",
				       anchors->identities.items[i].from);
	for (size_t i = 0; i < anchors->checkpoints.len; i++) {
		const struct anchor *anchor = &anchors->checkpoints.items[i];

		if (!checkpoint_is_from(&anchor->checkpoint, &store->trust.identity) ||
		    !store_extends(store, &anchor->checkpoint))
			return err_set(err, ERR_DAMAGED,
				       "the log does not continue the %" PRIu64 " records of %s",
				       anchor->checkpoint.size, anchor->from);
		anchored = MAX(anchored, anchor->checkpoint.size);
	}
	*ret_anchored = anchored;
	return true;
}
