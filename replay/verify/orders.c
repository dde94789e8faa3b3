#include "replay/verify/orders.h"

#include "schema/proof/authority.h"
#include "schema/proof/fields.h"

void orders_start(struct orders *orders, const struct store *store, struct report *report)
{
	*orders = (struct orders){.store = store, .report = report, .epoch = store->genesis.epoch};
	report->epochs = 1;
}

void orders_check_epoch(struct orders *orders, const struct checkpoint *checkpoint, uint64_t first)
{
	enum note_verdict verdict = note_check(&checkpoint->note, &orders->epoch, NULL);

	if (verdict == NOTE_SIGNED)
		orders->lost_track = false;
	else if (verdict == NOTE_FORGED || !orders->lost_track)
		report_problem(orders->report, "signature", first, checkpoint->size,
			       "their checkpoint is not signed by the key of their epoch, %s",
			       vkey_label(&orders->epoch).text);
}

static void complain(struct orders *orders, const char *kind, const struct record *record,
		     const char *text)
{
	report_problem(orders->report, kind, record->seq, record->seq + 1, "%s", text);
}

static void read_handover(struct orders *orders, const struct record *record, bool closes_block)
{
	struct vkey next;

	if (!closes_block || !fields_get_vkey(record->payload, "epoch", &next)) {
		complain(orders, "signature", record,
			 "this handover names no key, or lacks the old key's closing checkpoint");
		return;
	}
	orders->epoch = next;
	orders->report->epochs++;
}

static void read_erasure(struct orders *orders, const struct record *record)
{
	struct arena arena = {0};

	if (!ranges_parse(fields_get(record->payload, "records", &arena), record->seq,
			  &orders->allowed))
		complain(orders, "erasure", record, "this erasure's list of records is malformed");
	arena_free(&arena);
}

void orders_read_block(struct orders *orders, const struct block *block, bool is_tail)
{
	const struct store *store = orders->store;

	for (size_t i = 0; i < block->records.len; i++) {
		const struct record *record = &block->records.items[i];

		if (record->erased && !record_kind_erasable(record->kind))
			complain(orders, "erasure", record,
				 "its payload is gone, and may never be erased");
		else if (record->erased)
			ranges_add(&orders->absent, record->seq, record->seq + 1);
		else if (authority_must_sign(record->kind) &&
			 !authority_signed(record, store->trust.genesis, &store->genesis.authority))
			complain(orders, "signature", record,
				 "this order is not signed by the authority key");
		else if (record->kind == RECORD_HANDOVER)
			read_handover(orders, record, !is_tail && i + 1 == block->records.len);
		else if (record->kind == RECORD_ERASE)
			read_erasure(orders, record);
	}
}

void orders_finish(struct orders *orders)
{
	struct ranges blanked = {0};

	ranges_subtract(&orders->absent, &orders->allowed, &blanked);
	orders->report->erased = ranges_count(&orders->absent) - ranges_count(&blanked);
	for (size_t i = 0; i < blanked.len; i++)
		report_problem(orders->report, "erasure", blanked.items[i].first,
			       blanked.items[i].end,
			       "the payload is gone, and no authorised erasure covers it");
	ranges_free(&blanked);
}

void orders_free(struct orders *orders)
{
	ranges_free(&orders->absent);
	ranges_free(&orders->allowed);
}
