/* Walks and counts the chosen sessions' records, in the log's order. */
#include "replay/export/stages.h"

static bool holds_any(const struct block *block, const struct statement *sessions)
{
	for (size_t i = 0; i < block->records.len; i++)
		if (LIST_FIND(&sessions->sessions, block->records.items[i].session))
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

static bool count_block(void *context, const struct stored_block *stored, struct err *err)
{
	struct export *export = context;
	const struct block *block = &stored->block;

	(void)err;
	ranges_add(&export->blocks, block->first, block_end(block));
	for (size_t i = 0; i < block->records.len; i++) {
		const struct record *record = &block->records.items[i];

		if (!LIST_FIND(&export->statement.sessions, record->session))
			continue;
		statement_count(&export->statement, record,
				export_is_bundle(export) ? export_decide_form(export, record)
							 : export_known_form(export, record));
		if (record->sender && record->sender < record->seq)
			ranges_add(&export->senders, record->sender, record->sender + 1);
	}
	return true;
}

bool export_count_records(struct export *export, struct err *err)
{
	return export_each_block(export, &export->statement, "counting", count_block, export, err);
}
