/* The chosen sessions' records in the log's order, and which of their payloads leave. */
#include "replay/export/stages.h"
#include "replay/session/reference.h"
#include "schema/codec/secrets.h"

static bool holds_any(const struct block *block, const struct statement *sessions)
{
	for (size_t i = 0; i < block->records.len; i++)
		if (statement_find(sessions, block->records.items[i].session))
			return true;
	return false;
}

bool export_each_block(struct export *export, const struct statement *sessions, const char *label,
		       chosen_block_fn *visit, void *context, struct err *err)
{
	struct store *store = export->plan->catalog->store;

	for (uint64_t seq = sessions->sessions.len ? sessions->sessions.items[0].id : export->size;
	     seq < export->size;) {
		const struct stored_block *stored = NULL;

		export->plan->progress(label, seq, export->size);
		if (!store_block_unchecked(store, seq, &stored, err)) {
			if (err->kind != ERR_DAMAGED)
				return false;
		} else if (holds_any(&stored->block, sessions) &&
			   (!store_block(store, seq, &stored, err) ||
			    !visit(context, stored, err))) {
			return false;
		}
		if (!store_next_block(store, seq, &seq, err))
			return false;
	}
	return true;
}

static bool holds_secret(struct slice payload)
{
	struct buf masked = {0};
	bool found = secrets_mask_json(&masked, payload) > 0;

	masked.len = 0;
	if (!found && memchr(payload.ptr, '\n', payload.len))
		found = secrets_mask_stream(&masked, payload) > 0;
	buf_free(&masked);
	return found;
}

enum bundle_tag export_form(const struct export *export, const struct record *record)
{
	const struct withholding *withhold = &export->plan->withhold;
	/* Without the record that opens it, a session would have no name. */
	bool content = record->kind != RECORD_SESSION;

	if (record->erased)
		return ranges_have(&export->plan->catalog->withheld.records, record->seq)
			       ? BUNDLE_WITHHELD
			       : BUNDLE_ERASED;
	if (ranges_have(&withhold->records, record->seq) || (content && withhold->all) ||
	    (withhold->secrets && holds_secret(record->payload)))
		return BUNDLE_WITHHELD;
	return BUNDLE_RECORD;
}

/* A bundle masks nothing, so its secrets are withheld or counted. Give records in order. */
static enum bundle_tag bundled_form(struct export *export, const struct record *record)
{
	enum bundle_tag form = export_form(export, record);
	bool secret = !record->erased && holds_secret(record->payload);

	if (secret)
		echoes_learn(&export->echoes, record->payload);
	if (form != BUNDLE_RECORD || !(secret || echoes_occur(&export->echoes, record->payload)))
		return form;
	if (export->plan->withhold.secrets)
		return BUNDLE_WITHHELD;
	export->secrets++;
	return form;
}

static bool survey_block(void *context, const struct stored_block *stored, struct err *err)
{
	struct export *export = context;
	const struct block *block = &stored->block;

	(void)err;
	ranges_add(&export->blocks, block->first, block_end(block));
	for (size_t i = 0; i < block->records.len; i++) {
		const struct record *record = &block->records.items[i];

		if (!statement_find(&export->statement, record->session))
			continue;
		statement_count(&export->statement, record,
				export->plan->exporter->part ? export_form(export, record)
							     : bundled_form(export, record));
		if (record->sender && record->sender < record->seq)
			ranges_add(&export->senders, record->sender, record->sender + 1);
	}
	return true;
}

bool export_survey(struct export *export, struct err *err)
{
	return export_each_block(export, &export->statement, "counting", survey_block, export, err);
}

static bool withhold_step(struct withholding *withholding, struct catalog *catalog,
			  struct slice text, struct err *err)
{
	struct timeline timeline = {0};
	struct reference reference;
	bool ok = reference_resolve(catalog, text, REFERENCE_STEP, &reference, err) &&
		  timeline_load(&timeline, catalog, reference.session, err) &&
		  timeline_has_step(&timeline, reference.step, err);

	if (ok) {
		uint64_t seq = timeline.steps.items[reference.step - 1].event.record;

		ranges_add(&withholding->records, seq, seq + 1);
	}
	timeline_free(&timeline);
	return ok;
}

bool withholding_add(struct withholding *withholding, struct catalog *catalog, struct slice text,
		     struct err *err)
{
	if (slice_is(text, "all"))
		withholding->all = true;
	else if (slice_is(text, "secrets"))
		withholding->secrets = true;
	else if (slice_find(text, SLICE(":")) != SLICE_NOT_FOUND)
		return withhold_step(withholding, catalog, text, err);
	else if (!ranges_parse(text, catalog->store->head.size, &withholding->records))
		return err_set(err, ERR_USAGE,
			       "\"%.*s\" is none of: secrets, all, SESSION:STEP, or rising numbers "
			       "of the log's records such as 12,40-45",
			       SLICE_FMT(slice_head(text, 80)));
	return true;
}
