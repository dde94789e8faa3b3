/* From a record's bytes to its session. */
#include "logd/ingest/ingest.h"

#include <stdlib.h>

#include "schema/base/encoding.h"
#include "schema/proof/fields.h"

#define HELD_MAX (8 * MIB)

static void notify(struct ingest *ingest, uint64_t line, const char *what, const char *cause)
{
	if (!ingest->notice)
		return;
	char *text = mem_printf("%s: %s", what, cause);

	ingest->notice(ingest->context, line, text);
	free(text);
}

/* Only a file that brings something is named in the log. */
static bool name_source(struct ingest *ingest, struct err *err)
{
	struct buf payload = {0};

	if (ingest->source || !ingest->path)
		return true;
	fields_put(&payload, "path", slice_str(ingest->path));
	struct record record = {
		.kind = RECORD_SOURCE,
		.sender = ingest->sender->id,
		.source = writer_size(ingest->writer),
		.payload = buf_slice(&payload),
	};
	bool ok = writer_append(ingest->writer, &record, err);

	ingest->source = record.seq;
	buf_free(&payload);
	return ok;
}

/* `fault` is why the payload is unreadable, or NULL. */
static bool add(struct ingest *ingest, struct arrival arrival, uint64_t line, const char *fault,
		struct err *err)
{
	enum novelty novelty = ARRIVAL_NEW;

	arrival.sender = ingest->sender;
	arrival.format = ingest->adapter->number;
	arrival.flags = ingest->flags;
	arrival.line = ingest->path ? line : 0;
	arrival.path = slice_str(ingest->path);
	arrival.after_new = ingest->counts.accepted > 0;
	if (!writer_check_arrival(ingest->writer, &arrival, &novelty, &ingest->last_seq, err))
		return false;
	ingest->counts.duplicates += novelty == ARRIVAL_DUPLICATE;
	ingest->counts.erased += novelty == ARRIVAL_ERASED;
	if (novelty == ARRIVAL_DUPLICATE || novelty == ARRIVAL_ERASED)
		return true;
	if (!name_source(ingest, err))
		return false;
	arrival.source = ingest->source;
	if (!writer_add_arrival(ingest->writer, &arrival, &ingest->last_seq, err))
		return false;
	ingest->counts.accepted++;
	ingest->counts.unparsed += fault != NULL;
	ingest->counts.conflicts += novelty == ARRIVAL_CONFLICT;
	if (fault)
		notify(ingest, line, "kept as unparsed", fault);
	if (novelty == ARRIVAL_CONFLICT)
		notify(ingest, line, "kept as a conflict", "its id came before with other bytes");
	return true;
}

/* Where a record that names no session goes. It must never join a stranger's. */
static struct slice neighbours_session(const struct ingest *ingest, bool parsed)
{
	bool trusted = !ingest->many_sessions || (parsed && ingest->adapter->one_session);

	return ingest->session.len && trusted
		       ? buf_slice(&ingest->session)
		       : slice_head(ingest->fallback_session, SESSION_NAME_MAX);
}

bool ingest_flush(struct ingest *ingest, struct err *err)
{
	struct slice rest = buf_slice(&ingest->held);
	struct arena arena = {0};
	struct slice payload;
	uint64_t line = 0;
	uint64_t len = 0;
	bool ok = true;

	while (ok && varint_take(&rest, &line) && varint_take(&rest, &len) &&
	       slice_take(&rest, len, &payload)) {
		struct filing filing = {0};
		struct err fault;
		bool parsed = ingest->adapter->file(payload, &arena, &filing, &fault);
		const struct arrival arrival = {.session = neighbours_session(ingest, parsed),
						.id = filing_id(&filing, &arena),
						.payload = payload};

		ok = add(ingest, arrival, line, parsed ? NULL : fault.text, err);
		arena_reset(&arena);
	}
	arena_free(&arena);
	buf_free(&ingest->held);
	return ok;
}

static struct slice session_named(struct ingest *ingest, const struct filing *filing)
{
	enum json_type type = json_type(filing->session);
	struct slice name = json_text(filing->session, &ingest->scratch);

	return (type == JSON_STRING || type == JSON_NUMBER) && name.len <= SESSION_NAME_MAX
		       ? name
		       : (struct slice){0};
}

static bool take_record(struct ingest *ingest, struct slice payload, struct slice session,
			uint64_t line, struct err *err)
{
	struct filing filing = {0};
	struct err fault;

	if (payload.len > RECORD_PAYLOAD_MAX)
		return ingest_refuse(ingest, line, payload.len, INGEST_TOO_LARGE, err);
	arena_reset(&ingest->scratch);
	bool parsed = ingest->adapter->file(payload, &ingest->scratch, &filing, &fault);
	struct arrival arrival = {.session = session.len ? slice_head(session, SESSION_NAME_MAX)
							 : session_named(ingest, &filing),
				  .id = filing_id(&filing, &ingest->scratch),
				  .payload = payload};

	if (arrival.session.len && !slice_equal(arrival.session, buf_slice(&ingest->session))) {
		ingest->many_sessions |= ingest->session.len > 0;
		buf_set(&ingest->session, arrival.session);
	}
	if (!ingest->session.len && ingest->held.len + payload.len <= HELD_MAX) {
		varint_add(&ingest->held, line);
		varint_add(&ingest->held, payload.len);
		buf_add(&ingest->held, payload);
		return true;
	}
	if (!arrival.session.len)
		arrival.session = neighbours_session(ingest, parsed);
	return (!ingest->held.len || ingest_flush(ingest, err)) &&
	       add(ingest, arrival, line, parsed ? NULL : fault.text, err);
}

struct cutting {
	struct ingest *ingest;
	struct err *err;
	bool ok;
};

/* Records that share a line are numbered instead, so that two equal ones stay two. */
static void take_piece(struct splitter *splitter, struct slice payload, struct slice session)
{
	struct cutting *cutting = splitter->context;

	cutting->ok = cutting->ok && take_record(cutting->ingest, payload, session,
						 ++cutting->ingest->pieces, cutting->err);
}

bool ingest_record(struct ingest *ingest, struct slice payload, uint64_t line, struct err *err)
{
	struct cutting cutting = {ingest, err, true};
	struct splitter splitter = {
		.take = take_piece, .file_name = ingest->fallback_session, .context = &cutting};
	struct err fault;

	if (!ingest->adapter->split)
		return take_record(ingest, payload, (struct slice){0}, line, err);
	if (!ingest->adapter->split(payload, &splitter, &fault))
		take_piece(&splitter, payload, (struct slice){0});
	return cutting.ok;
}

bool ingest_refuse(struct ingest *ingest, uint64_t line, uint64_t size, const char *cause,
		   struct err *err)
{
	struct buf payload = {0};

	ingest->counts.refused++;
	notify(ingest, line, "refused", cause);
	if (!name_source(ingest, err))
		return false;
	fields_put(&payload, "cause", slice_str(cause));
	fields_put_count(&payload, "count", 1);
	fields_put_count(&payload, "bytes", size);
	struct record record = {
		.kind = RECORD_REFUSAL,
		.sender = ingest->sender->id,
		.source = ingest->source,
		.line = ingest->path ? line : 0,
		.payload = buf_slice(&payload),
	};
	bool ok = writer_append(ingest->writer, &record, err);

	buf_free(&payload);
	return ok;
}

void ingest_free(struct ingest *ingest)
{
	arena_free(&ingest->scratch);
	buf_free(&ingest->session);
	buf_free(&ingest->held);
	buf_free(&ingest->unread);
}

void ingest_counts_add(struct ingest_counts *sum, const struct ingest_counts *more)
{
	sum->accepted += more->accepted;
	sum->unparsed += more->unparsed;
	sum->conflicts += more->conflicts;
	sum->duplicates += more->duplicates;
	sum->erased += more->erased;
	sum->refused += more->refused;
}
