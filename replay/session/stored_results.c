/* Reads and writes sessions' results in the log's facts. */
#include "replay/session/stored_results.h"

#include "logd/index/facts.h"
#include "logd/writer/keys.h"
#include "schema/base/encoding.h"

bool stored_results_may_serve(const struct catalog *catalog)
{
	return !catalog->bundle && !catalog->fault.kind && !catalog->directory.damage.kind &&
	       !catalog->directory.erasing;
}

/* The facts are the digest, and then each result after its length. */
static bool take_result(struct slice *rest, struct slice *ret, uint64_t *ret_session)
{
	return varint_take_bytes(rest, ret) &&
	       varint_take(&(struct slice){ret->ptr, ret->len}, ret_session);
}

static struct slice read_results(const struct stored_results *stored, uint64_t group,
				 struct buf *file)
{
	facts_read(stored->catalog->store, stored->kind, group, file);
	struct slice rest = buf_slice(file);

	if (stored->any_rules)
		return slice_from(rest, sizeof(stored->digest));
	return slice_skip(&rest, hash_slice(&stored->digest)) ? rest : (struct slice){0};
}

struct slice stored_results_get(struct stored_results *stored, uint64_t group, uint64_t session)
{
	struct slice packed = {0};
	uint64_t id = 0;

	if (group != stored->read_group) {
		struct slice rest = read_results(stored, group, &stored->read);

		stored->read_group = group;
		map_free(&stored->places);
		for (size_t left = rest.len; take_result(&rest, &packed, &id); left = rest.len)
			*map_put(&stored->places, map_key(&id)) = stored->read.len - left;
	}
	const uint64_t place = map_get(&stored->places, map_key(&session));
	struct slice rest = slice_from(buf_slice(&stored->read), place);

	return place && take_result(&rest, &packed, &id) ? packed : (struct slice){0};
}

/* A copy of the log, such as one handed over as evidence, stays as it came. */
static bool may_write(struct stored_results *stored)
{
	const char *dir = stored->catalog->store->dir;
	struct err ignored;

	if (!stored->identity && !stored->cannot_write)
		stored->cannot_write =
			!keys_check_home(dir, &ignored) ||
			!keys_load(dir, KEYS_IDENTITY, &stored->identity, &ignored) ||
			!vkey_equal(signer_vkey(stored->identity),
				    &stored->catalog->store->trust.identity);
	return !stored->cannot_write;
}

void stored_results_put(struct stored_results *stored, const struct session_row *row,
			struct slice packed)
{
	if (facts_group_of(row) != stored->written_group)
		stored_results_flush(stored);
	/* One session with too much to tell does not keep its group from being stored. */
	if (!may_write(stored) || stored->written.len + packed.len > FACTS_SIZE_MAX / 2)
		return;
	stored->written_group = facts_group_of(row);
	if (!stored->written.len)
		buf_add(&stored->written, hash_slice(&stored->digest));
	varint_add_bytes(&stored->written, packed);
	ranges_add(&stored->replaced, row->id, row->id + 1);
}

void stored_results_flush(struct stored_results *stored)
{
	struct buf file = {0};
	struct slice packed;
	struct err ignored;
	uint64_t id = 0;

	if (!stored->written.len)
		return;
	for (struct slice rest = read_results(stored, stored->written_group, &file);
	     take_result(&rest, &packed, &id);)
		if (!ranges_have(&stored->replaced, id))
			varint_add_bytes(&stored->written, packed);
	stored->cannot_write = !facts_write(&stored->catalog->directory, stored->identity,
					    stored->erasures, stored->kind, stored->written_group,
					    buf_slice(&stored->written), &ignored);
	stored->written.len = stored->replaced.len = 0;
	buf_free(&file);
}

void stored_results_free(struct stored_results *stored)
{
	buf_free(&stored->read);
	map_free(&stored->places);
	buf_free(&stored->written);
	ranges_free(&stored->replaced);
	signer_free(stored->identity);
	*stored = (struct stored_results){0};
}
