/* Describes the log's own records in words. */
#include "replay/render/own_record.h"

#include <inttypes.h>

#include "replay/render/age.h"
#include "schema/base/timestamp.h"
#include "schema/proof/fields.h"
#include "schema/secrets/secrets.h"

#define VALUE_CELLS 200
#define SESSIONS_NAMED 5

struct describer {
	struct catalog *catalog;
	struct spellings *spellings;
	struct arena arena;
	struct buf phrase; /* the one in the making, not yet escaped */
	struct buf *out;
	const char *gap;
};

/* Each puts the value into `phrase`, or gives false if it cannot read it. */
typedef bool value_fn(struct describer *describer, struct slice value);

static bool as_it_stands(struct describer *describer, struct slice value)
{
	buf_add(&describer->phrase, value);
	return true;
}

static bool as_times(struct describer *describer, struct slice value)
{
	uint64_t count = 0;

	if (!slice_to_u64(value, &count))
		return false;
	buf_add_str(&describer->phrase, text_amount(count, "time").text);
	return true;
}

static bool as_bytes(struct describer *describer, struct slice value)
{
	uint64_t bytes = 0;

	return slice_to_u64(value, &bytes) &&
	       as_it_stands(describer, slice_str(text_bytes(bytes).text));
}

static bool as_time(struct describer *describer, struct slice value)
{
	int64_t time = 0;

	return time_parse(value, &time) &&
	       as_it_stands(describer, slice_str(time_local(time, OWN_RECORD_TIME).text));
}

static bool as_age(struct describer *describer, struct slice value)
{
	uint64_t seconds = 0;

	return slice_to_u64(value, &seconds) &&
	       as_it_stands(describer, slice_str(age_text(seconds).text));
}

static bool as_keep_rule(struct describer *describer, struct slice env)
{
	struct slice seconds;

	if (!slice_cut(&env, ' ', &seconds))
		return false;
	if (slice_is(env, "*"))
		env = SLICE("the rest");
	buf_add(&describer->phrase, env.len ? env : SLICE("those with no environment"));
	buf_add_str(&describer->phrase, " for ");
	return as_age(describer, seconds);
}

static bool as_sender(struct describer *describer, struct slice value)
{
	struct sender sender;
	struct err ignored;
	uint64_t id = 0;

	return slice_to_u64(value, &id) &&
	       catalog_sender(describer->catalog, id, &describer->arena, &sender, &ignored) &&
	       sender.name.len && as_it_stands(describer, sender.name);
}

static bool as_sender_or_record(struct describer *describer, struct slice value)
{
	if (!as_sender(describer, value))
		buf_printf(&describer->phrase, "of record %.*s", SLICE_FMT(value));
	return true;
}

static bool as_start(struct describer *describer, struct slice value)
{
	struct store *store = describer->catalog->store;
	const struct record *start = NULL;
	struct err ignored;
	uint64_t seq = 0;

	if (!slice_to_u64(value, &seq))
		return false;
	if (seq < store->head.size && store_record(store, seq, &start, &ignored))
		buf_printf(&describer->phrase, "%s (record %" PRIu64 ")",
			   time_local(start->time, OWN_RECORD_TIME).text, seq);
	else
		buf_printf(&describer->phrase, "record %" PRIu64, seq);
	return true;
}

static bool as_records(struct describer *describer, struct slice value)
{
	struct ranges records = {0};
	bool ok = ranges_parse(value, INT64_MAX, &records);
	uint64_t count = ranges_count(&records);

	buf_printf(&describer->phrase, "%s (%.*s)", text_amount(count, "record").text,
		   SLICE_FMT(value));
	ranges_free(&records);
	return ok;
}

static void add_session(struct describer *describer, uint64_t id)
{
	struct session_row row;
	struct err ignored;

	if (catalog_get(describer->catalog, id, &describer->arena, &row, &ignored) && row.id)
		reference_spell(describer->spellings, describer->catalog, (struct reference){id, 0},
				row.sandbox, session_name(&row), &describer->phrase);
	else
		buf_printf(&describer->phrase, "@%" PRIu64, id);
}

static bool as_sessions(struct describer *describer, struct slice value)
{
	struct ranges sessions = {0};
	uint64_t named = 0;

	if (slice_is(value, "all"))
		return as_it_stands(describer, SLICE("all sessions"));
	bool ok = ranges_parse(value, INT64_MAX, &sessions);
	uint64_t count = ranges_count(&sessions);

	buf_printf(&describer->phrase, "session%s ", plural(count));
	for (uint64_t id = 0; named < SESSIONS_NAMED && ranges_next(&sessions, &id); id++) {
		buf_add_str(&describer->phrase, named++ ? " and " : "");
		add_session(describer, id);
	}
	if (count > named)
		buf_printf(&describer->phrase, " and %s more", text_count(count - named).text);
	ranges_free(&sessions);
	return ok;
}

/* A field that is not here is told as NAME VALUE. */
static const struct wording {
	uint8_t kind;
	const char *name, *lead;
	value_fn *value;
} wordings[] = {
	{RECORD_GENESIS, "lost", "lost ", as_records},
	{RECORD_SENDER_REVOKED, "sender", "sender ", as_sender_or_record},
	{RECORD_IMPORT, "bytes", "", as_bytes},
	{RECORD_IMPORT, "stands_for", "what is kept of the erased import ", as_it_stands},
	{RECORD_REFUSAL, "count", "", as_times},
	{RECORD_REFUSAL, "bytes", "", as_bytes},
	{RECORD_REFUSAL, "since", "since ", as_time},
	{RECORD_QUIET, "name", "sender ", as_it_stands},
	{RECORD_QUIET, "since", "since ", as_time},
	{RECORD_QUIET, "until", "until ", as_time},
	{RECORD_UNCLEAN_STOP, "start", "ran from ", as_start},
	{RECORD_PROXY_STOP, "start", "ran from ", as_start},
	{RECORD_EXPORT, "stands_for", "what is kept of the erased export ", as_it_stands},
	{RECORD_HANDOVER, "confirmed", "the date confirmed by ", as_it_stands},
	{RECORD_KEY_REVOKED, "from", "in doubt from record ", as_it_stands},
	{RECORD_KEY_REVOKED, "follows", "revokes the key of record ", as_it_stands},
	{RECORD_ERASE, "records", "", as_records},
	{RECORD_EXPIRE, "records", "", as_records},
	{RECORD_ERASE_DONE, "through", "carried out all up to record ", as_it_stands},
	{RECORD_HOLD, "sessions", "on ", as_sessions},
	{RECORD_HOLD, "subject", "the person in record ", as_it_stands},
	{RECORD_HOLD, "from", "from ", as_time},
	{RECORD_HOLD, "to", "to ", as_time},
	{RECORD_CERTIFICATE, "order", "of the erasure in record ", as_it_stands},
	{RECORD_ACCESS, "what", "", as_it_stands},
	{RECORD_ACCESS, "sessions", "", as_sessions},
	{RECORD_SETTINGS, "what", "", as_it_stands},
	{RECORD_RELEASE, "hold", "ends hold ", as_it_stands},
	{RECORD_RETENTION, "floor", "floor ", as_age},
	{RECORD_RETENTION, "keep", "keep ", as_keep_rule},
};

static void end_phrase(struct describer *describer)
{
	buf_add_str(describer->out, describer->gap);
	text_clip(describer->out, secrets_hide(buf_slice(&describer->phrase), &describer->arena),
		  VALUE_CELLS);
	describer->gap = ", ";
	describer->phrase.len = 0;
}

/* Hashes, keys, checkpoints and an export's statement are for verifiers. */
static bool is_for_people(uint8_t kind, struct slice name)
{
	if (kind == RECORD_EXPORT)
		return slice_is_any(name, WORDS("stands_for", "format", "by", "query", "secrets"));
	if (kind == RECORD_CERTIFICATE)
		return slice_is_any(name, WORDS("order", "erased", "copies"));
	if (kind == RECORD_SETTINGS && slice_is_any(name, WORDS("digest", "entry")))
		return false;
	return !slice_is_any(name,
			     WORDS("signature", "token", "sha256", "epoch", "authority", "boot",
				   "uptime", "keyed_digest", "keyed_by", "salvaged-genesis",
				   "salvaged-checkpoint", "salvaged-anchor"));
}

static bool put_in_words(struct describer *describer, uint8_t kind, struct slice name,
			 struct slice value)
{
	for (size_t i = 0; i < COUNT_OF(wordings); i++) {
		if (wordings[i].kind == kind && slice_is(name, wordings[i].name)) {
			buf_add_str(&describer->phrase, wordings[i].lead);
			return wordings[i].value(describer, value);
		}
	}
	return false;
}

static void add_fields(struct describer *describer, uint8_t kind, struct slice fields)
{
	struct slice name;
	struct slice value;

	if (kind == RECORD_HANDOVER) {
		buf_add_str(&describer->phrase, "a new epoch key");
		end_phrase(describer);
	}
	while (fields_next(&fields, &name, &value)) {
		if (!value.len || !is_for_people(kind, name))
			continue;
		value = fields_unescape(value, &describer->arena);
		if (!put_in_words(describer, kind, name, value)) {
			describer->phrase.len = 0;
			buf_add(&describer->phrase, name);
			buf_add_byte(&describer->phrase, ' ');
			buf_add(&describer->phrase, value);
		}
		end_phrase(describer);
	}
}

void own_record_describe(struct catalog *catalog, struct spellings *spellings,
			 const struct record *record, struct buf *out)
{
	struct describer describer = {
		.catalog = catalog, .spellings = spellings, .out = out, .gap = ""};
	struct slice fields = record->payload;
	uint64_t kind = record->kind;

	if (kind == RECORD_QUOTED && fields_get_count(fields, "kind", &kind) && kind <= UINT8_MAX) {
		fields = fields_get(fields, "payload", &describer.arena);
		buf_printf(&describer.phrase, "%s of the salvaged log",
			   record_kind_name((uint8_t)kind));
		end_phrase(&describer);
	} else {
		kind = record->kind;
	}
	if (kind == RECORD_REFUSAL && record->sender) {
		buf_add_str(&describer.phrase, "sender ");
		as_sender_or_record(&describer,
				    arena_printf(&describer.arena, "%" PRIu64, record->sender));
		end_phrase(&describer);
	}
	add_fields(&describer, (uint8_t)kind, fields);
	buf_free(&describer.phrase);
	arena_free(&describer.arena);
}
