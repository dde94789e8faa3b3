/* The orders that bear on the chosen sessions, and none that speak only of others. */
#include "logd/index/orders.h"
#include "logd/upkeep/holds.h"
#include "replay/export/record_lookup.h"
#include "replay/export/stages.h"
#include "schema/proof/fields.h"

/* Record 0 is always shown, so it stands for none. */
static void show_order(struct export *export, uint64_t seq)
{
	if (seq)
		ranges_add(&export->orders, seq, seq + 1);
}

static bool find_holds(struct export *export, struct err *err)
{
	struct ranges sessions = {0};

	for (size_t i = 0; i < export->statement.sessions.len; i++)
		ranges_add(&sessions, export->statement.sessions.items[i].id,
			   export->statement.sessions.items[i].id + 1);
	ranges_join(&sessions, &export->erased_early);
	const bool ok =
		holds_extend(&export->plan->catalog->directory, &export->terms, &sessions, err) ||
		(err->kind == ERR_DAMAGED && export->report.problems.len);

	for (size_t i = 0; i < export->terms.holds.len; i++) {
		const struct hold *hold = &export->terms.holds.items[i];

		if (!hold->everything && !ranges_meet(&hold->sessions, &sessions))
			continue;
		show_order(export, hold->seq);
		show_order(export, hold->released);
	}
	ranges_free(&sessions);
	return ok;
}

/* The retention policy in force, and each that was in force since the first session began. */
static void find_policies(struct export *export)
{
	const struct statement *statement = &export->statement;
	const uint64_t first =
		statement->sessions.len ? statement->sessions.items[0].id : UINT64_MAX;

	for (const struct retention *policy = terms_policy(&export->terms, UINT64_MAX); policy;
	     policy = policy->seq > first ? terms_policy(&export->terms, policy->seq) : NULL)
		show_order(export, policy->seq);
}

static void find_removals(struct record_lookup *lookup, struct ranges *absent)
{
	struct export *export = lookup->export;

	ranges_join(absent, &export->statement.erased);
	for (size_t i = 0; i < export->senders.len; i++) {
		const struct range *range = &export->senders.items[i];

		for (uint64_t seq = range->first; seq < range->end; seq++) {
			const struct record *record = lookup_read(lookup, seq);

			if (record && record->erased)
				ranges_add(absent, seq, seq + 1);
		}
	}
	for (size_t i = 0; i < export->terms.removals.len; i++) {
		const struct removal *removal = &export->terms.removals.items[i];
		const struct retention *policy = terms_policy(&export->terms, removal->seq);

		if (!ranges_meet(&removal->records, absent))
			continue;
		show_order(export, removal->seq);
		show_order(export, removal->done);
		if (removal->by_policy && policy)
			show_order(export, policy->seq);
	}
}

/* An erasure can take a session out of the selection, so those of untested sessions count too. */
static void find_early_erasures(struct export *export)
{
	for (size_t i = 0; i < export->report.early_erasures.len; i++) {
		const struct early_erasure *early = &export->report.early_erasures.items[i];

		if (!LIST_FIND(&export->statement.sessions, early->session) &&
		    !ranges_have(&export->untested, early->session))
			continue;
		ranges_add(&export->erased_early, early->session, early->session + 1);
		show_order(export, early->order);
	}
	for (size_t i = 0; i < export->terms.removals.len; i++)
		if (ranges_have(&export->orders, export->terms.removals.items[i].seq))
			show_order(export, export->terms.removals.items[i].done);
	if (export->erased_early.len)
		fields_put_ranges(&export->blind_spots, "erased-early", &export->erased_early);
}

bool export_find_key_changes(struct catalog *catalog, uint64_t after, struct ranges *out,
			     struct err *err)
{
	bool ok = true;

	for (uint8_t kind = RECORD_HANDOVER; ok && kind <= RECORD_KEY_REVOKED; kind++)
		for (uint64_t seq = after;
		     (ok = catalog_next_mark(catalog, kind, seq, &seq, err)) && seq;)
			ranges_add(out, seq, seq + 1);
	return ok;
}

bool export_find_orders(struct export *export, struct err *err)
{
	struct record_lookup lookup = {export, export->plan->catalog, .err = err, .ok = true};
	struct ranges absent = {0};

	/* Verification has reported an order that is damaged. */
	lookup.ok = (index_load_orders(&lookup.catalog->directory, &export->terms, err) ||
		     (err->kind == ERR_DAMAGED && export->report.problems.len)) &&
		    export_find_key_changes(lookup.catalog, 0, &export->orders, err);
	find_early_erasures(export);
	find_policies(export);
	lookup.ok = lookup.ok && find_holds(export, err);
	find_removals(&lookup, &absent);
	ranges_free(&absent);
	return lookup.ok;
}
