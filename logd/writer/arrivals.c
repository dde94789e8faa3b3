/*
 * Filing senders' records under sessions, and telling new ones from repeats. A key only finds a
 * candidate: nothing is called a duplicate until its bytes have been compared.
 */
#include "logd/index/walk.h"
#include "logd/writer/writer_internal.h"
#include "schema/adapters/adapter.h"
#include "schema/proof/fields.h"

/* 0 for a record that has neither an id nor a line, and so is never a repeat. */
static uint64_t key_of(uint64_t sender, struct slice id, uint64_t line)
{
	const uint64_t place[] = {sender, line};

	if (id.len)
		return (map_hash(id) + 2 * sender) | 1;
	return line ? (map_hash(slice_of(place, sizeof(place))) << 1) + 2 : 0;
}

/* For each further record under the same key. */
static uint64_t variant_key(uint64_t key, struct slice payload)
{
	return key ^ map_hash(slice_trim(payload));
}

static bool remember(struct writer *writer, struct member *member, uint64_t key,
		     const struct record *record, struct err *err)
{
	uint64_t first = 0;

	member->records = record->index + 1;
	member->last_seq = MAX(member->last_seq, record->seq);
	if (!key)
		return true;
	return roster_recall(&writer->roster, member, key, &first, err) &&
	       roster_note(&writer->roster, member, first ? variant_key(key, record->payload) : key,
			   record->seq, err);
}

static bool remember_stored(struct writer *writer, struct member *member,
			    const struct record *record, struct err *err)
{
	const struct adapter *adapter = adapter_by_number(record->format);
	struct arena arena = {0};
	struct filing filing = {0};
	struct err ignored;
	uint64_t key = 0;

	if (record->kind == RECORD_EVENT && !record->erased && adapter) {
		adapter->file(record->payload, &arena, &filing, &ignored);
		key = key_of(record->sender, filing_id(&filing, &arena), record->line);
	}
	arena_free(&arena);
	return remember(writer, member, key, record, err);
}

bool arrivals_absorb(struct writer *writer, const struct record *record, struct err *err)
{
	struct member *member = roster_by_id(&writer->roster, record->session);
	struct arena arena = {0};

	if (!member && record->kind == RECORD_SESSION)
		member = roster_add(&writer->roster, record->seq,
				    fields_get(record->payload, "sandbox", &arena),
				    fields_get(record->payload, "name", &arena));
	arena_free(&arena);
	return threading_absorb(writer, record, err) &&
	       (!member || remember_stored(writer, member, record, err));
}

struct warming {
	struct writer *writer;
	struct member *member;
	struct err *err;
	bool ok, damaged;
};

static void warm_record(void *context, const struct record *record, enum block_proof proof)
{
	struct warming *warming = context;

	(void)proof;
	warming->ok = warming->ok &&
		      remember_stored(warming->writer, warming->member, record, warming->err);
}

static void warm_damage(void *context, uint64_t first, uint64_t end, const char *cause)
{
	(void)first, (void)end, (void)cause;
	((struct warming *)context)->damaged = true;
}

/* Read a session that is not at hand. */
static bool warm(struct writer *writer, uint64_t id, struct member **ret, struct err *err)
{
	struct warming warming = {.writer = writer, .err = err, .ok = true};
	const struct walker walker = {warm_record, warm_damage, &warming};
	struct arena arena = {0};
	struct session_row row;
	bool ok = seal_finish(writer, err) &&
		  session_row_get(&writer->store->db, id, &arena, &row, err) &&
		  (row.id || err_set(err, ERR_INPUT, "there is no session @%" PRIu64, id));

	if (ok)
		*ret = warming.member = roster_add(&writer->roster, id, row.sandbox, row.name);
	arena_free(&arena);
	if (!ok || !walk_session(writer->store, id, 0, &walker, err))
		return false;
	if (!warming.damaged && warming.ok && warming.member->records != row.records)
		return err_set(
			err, ERR_DAMAGED,
			"the index is wrong about session @%" PRIu64 "; run `tracewax verify`", id);
	warming.member->records = row.records;
	for (size_t i = 0; i < writer->open.records.len; i++)
		if (writer->open.records.items[i].session == id)
			warm_record(&warming, &writer->open.records.items[i], PROOF_UNCHECKED);
	warming.member->last_seq = writer_size(writer);
	return warming.ok;
}

bool arrivals_session(struct writer *writer, uint64_t id, struct member **ret, struct err *err)
{
	*ret = roster_by_id(&writer->roster, id);
	return *ret || warm(writer, id, ret, err);
}

/* `*ret` is NULL for a session that the log does not have. */
static bool find_session(struct writer *writer, const struct arrival *arrival, struct member **ret,
			 struct err *err)
{
	struct arena arena = {0};
	struct session_row row;

	*ret = roster_by_name(&writer->roster, arrival->sender->sandbox, arrival->session);
	if (*ret)
		return true;
	bool ok = session_row_find(&writer->store->db, arrival->sender->sandbox, arrival->session,
				   &arena, &row, err);

	arena_free(&arena);
	return ok && (!row.id || warm(writer, row.id, ret, err));
}

/* NULL if it cannot be read, which errs towards keeping a second copy. */
static const struct record *earlier_record(struct writer *writer, uint64_t seq)
{
	const struct stored_block *stored = NULL;
	struct err ignored;

	if (seq >= writer->open.first)
		return block_find(&writer->open, seq);
	if (seq >= writer->store->sealed)
		return block_find(&writer->packing.block, seq);
	return store_block_unchecked(writer->store, seq, &stored, &ignored)
		       ? block_find(&stored->block, seq)
		       : NULL;
}

static bool came_from(struct writer *writer, uint64_t source, struct slice path)
{
	const struct record *record = source ? earlier_record(writer, source) : NULL;
	struct arena arena = {0};
	bool same = record && !slice_is(path, "-") &&
		    slice_equal(fields_get(record->payload, "path", &arena), path);

	arena_free(&arena);
	return same;
}

/*
 * An equal line in the same place is a repeat, unless it is of another file that has already
 * differed: then the two only happen to agree there.
 */
static bool repeats(struct writer *writer, const struct arrival *arrival, uint64_t seq)
{
	const struct record *earlier = seq ? earlier_record(writer, seq) : NULL;

	if (!earlier || earlier->sender != arrival->sender->id ||
	    !slice_equal(slice_trim(earlier->payload), slice_trim(arrival->payload)))
		return false;
	return arrival->id.len || !arrival->after_new ||
	       came_from(writer, earlier->source, arrival->path);
}

static bool find_earlier(struct writer *writer, const struct arrival *arrival, enum novelty *ret,
			 uint64_t *ret_seq, struct err *err)
{
	uint64_t key = key_of(arrival->sender->id, arrival->id, arrival->line);
	struct member *member = NULL;

	*ret = ARRIVAL_NEW;
	*ret_seq = 0;
	if (!roster_trim(&writer->roster, writer->store->sealed, err) ||
	    !find_session(writer, arrival, &member, err) ||
	    (member && key && !roster_recall(&writer->roster, member, key, ret_seq, err)))
		return false;
	if (!*ret_seq)
		return true;
	if (!repeats(writer, arrival, *ret_seq)) {
		if (!roster_recall(&writer->roster, member, variant_key(key, arrival->payload),
				   ret_seq, err))
			return false;
		if (!repeats(writer, arrival, *ret_seq)) {
			*ret = arrival->id.len ? ARRIVAL_CONFLICT : ARRIVAL_NEW;
			return true;
		}
	}
	*ret = ARRIVAL_DUPLICATE;
	return true;
}

bool writer_check_arrival(struct writer *writer, const struct arrival *arrival, enum novelty *ret,
			  uint64_t *ret_seq, struct err *err)
{
	const struct grave grave = {arrival->sender->id,
				    arrival->thread.len ? arrival->thread : arrival->session,
				    arrival->id, arrival->line, slice_trim(arrival->payload).len};
	/* Every stream starts at line 1, so there a place says too little. */
	bool known_by_place = arrival->line && !slice_is(arrival->path, "-");

	if (!find_earlier(writer, arrival, ret, ret_seq, err))
		return false;
	if (*ret != ARRIVAL_DUPLICATE && (arrival->id.len || known_by_place) &&
	    tombstones_have(&writer->tombstones, &grave))
		*ret = ARRIVAL_ERASED;
	return true;
}

bool writer_find_place(struct writer *writer, const struct arrival *arrival,
		       const struct record **ret, bool *ret_exists, struct err *err)
{
	uint64_t key = key_of(arrival->sender->id, arrival->id, arrival->line);
	struct member *member = NULL;
	uint64_t seq = 0;

	if (!find_session(writer, arrival, &member, err) ||
	    (member && key && !roster_recall(&writer->roster, member, key, &seq, err)))
		return false;
	*ret = seq ? earlier_record(writer, seq) : NULL;
	*ret_exists = member != NULL;
	return true;
}

static bool open_session(struct writer *writer, const struct arrival *arrival, struct member **ret,
			 struct err *err)
{
	struct buf *payload = &writer->scratch;

	payload->len = 0;
	fields_put(payload, "sandbox", arrival->sender->sandbox);
	fields_put(payload, "name", arrival->session);
	struct record record = {
		.kind = RECORD_SESSION,
		.sender = arrival->sender->id,
		.session = writer_size(writer),
		.source = arrival->source,
		.payload = buf_slice(payload),
	};

	*ret = roster_add(&writer->roster, record.session, arrival->sender->sandbox,
			  arrival->session);
	return writer_push(writer, &record, err) && remember(writer, *ret, 0, &record, err);
}

bool writer_add_arrival(struct writer *writer, const struct arrival *arrival, uint64_t *ret_seq,
			struct err *err)
{
	struct member *member = NULL;

	if (!arrival->session.len || arrival->session.len > SESSION_NAME_MAX)
		return err_set(err, ERR_INPUT, "a session's name has 1 to %d bytes",
			       SESSION_NAME_MAX);
	if (!roster_trim(&writer->roster, writer->store->sealed, err) ||
	    !find_session(writer, arrival, &member, err) ||
	    (!member && !open_session(writer, arrival, &member, err)))
		return false;
	struct record record = {
		.kind = RECORD_EVENT,
		.flags = arrival->flags,
		.format = arrival->format,
		.sender = arrival->sender->id,
		.session = member->id,
		.index = member->records,
		.source = arrival->source,
		.line = arrival->line,
		.payload = arrival->payload,
	};

	*ret_seq = writer_size(writer);
	threading_note(writer, arrival, member->id);
	return writer_push(writer, &record, err) &&
	       remember(writer, member, key_of(record.sender, arrival->id, record.line), &record,
			err);
}
