#include "replay/verify/orders.h"

#include "schema/base/timestamp.h"
#include "schema/proof/authority.h"
#include "schema/proof/fields.h"

/* How far the verifier's clock may lag the log's. */
#define CLOCK_SLACK (3600 * TIME_SECOND)

void orders_start(struct orders *orders, const struct genesis *genesis, struct hash genesis_hash,
		  const struct anchors *anchors, struct report *report)
{
	*orders = (struct orders){.report = report,
				  .anchors = anchors,
				  .genesis = genesis_hash,
				  .authority = genesis->authority,
				  .epoch = genesis->epoch};
	report->epochs = 1;
}

void orders_check_epoch(struct orders *orders, const struct checkpoint *checkpoint, uint64_t first,
			const struct record *last)
{
	struct vkey key = orders->epoch;

	/* A revoked key may be in other hands, so its successor signs in its place. */
	if (last->kind == RECORD_KEY_REVOKED &&
	    authority_signed(last, orders->genesis, &orders->authority))
		fields_get_vkey(last->payload, "epoch", &key);
	enum note_verdict verdict = note_check(&checkpoint->note, &key, NULL);

	if (verdict == NOTE_SIGNED)
		orders->lost_track = false;
	if (verdict == NOTE_SIGNED || (verdict == NOTE_UNSIGNED && orders->lost_track))
		return;
	ranges_add(&orders->report->disowned, first, checkpoint->size);
	report_problem(orders->report, "signature", first, checkpoint->size,
		       "their checkpoint is not signed by the key of their epoch, %s",
		       vkey_label(&key).text);
}

static void complain(struct orders *orders, const char *kind, const struct record *record,
		     const char *text)
{
	report_problem(orders->report, kind, record->seq, record->seq + 1, "%s", text);
}

static void read_new_epoch(struct orders *orders, const struct record *record, bool closes)
{
	const bool revokes = record->kind == RECORD_KEY_REVOKED;
	uint64_t from = record->seq, follows = orders->epoch_seq;
	struct report *report = orders->report;
	struct vkey next;

	if (!closes || !fields_get_vkey(record->payload, "epoch", &next) ||
	    (revokes && !(fields_get_count(record->payload, "from", &from) &&
			  fields_get_count(record->payload, "follows", &follows)))) {
		complain(orders, "signature", record,
			 "this change of key is malformed, or lacks its closing checkpoint");
		return;
	}
	if (follows != orders->epoch_seq && !orders->lost_track && !report->damaged.len)
		complain(orders, "signature", record,
			 "this revocation follows a change of key that is not here");
	ranges_add(&report->revoked, from, record->seq);
	if (revokes) {
		map_put(&orders->revocations, hash_slice(&record->hash));
		report->revocations++;
		report->doubted = record->seq + 1;
	}
	report->epochs++;
	orders->epoch = next;
	orders->epoch_seq = record->seq;
}

void orders_read(struct orders *orders, const struct record *record, bool closes)
{
	struct report *report = orders->report;

	if (!record->seq) {
		salvaged_read(record, &report->arena, &report->salvaged, &report->revoked);
		report->doubted = report->salvaged.lost.len || report->revoked.len;
	}
	if (record->erased && !record_kind_erasable(record->kind))
		complain(orders, "erasure", record, "its payload is gone, and may never be erased");
	else if (record->erased)
		ranges_add(&orders->absent, record->seq, record->seq + 1);
	else if (authority_must_sign(record->kind) &&
		 !authority_signed(record, orders->genesis, &orders->authority))
		complain(orders, "signature", record,
			 "this order is not signed by the authority key");
	else if (record->kind == RECORD_HANDOVER || record->kind == RECORD_KEY_REVOKED)
		read_new_epoch(orders, record, closes);
	else if (record->kind == RECORD_SENDER)
		*LIST_PUSH(&orders->senders) = (struct sender_env){
			record->seq, fields_get(record->payload, "env", &report->arena)};
	else if (!terms_read(&orders->terms, record))
		complain(orders, "erasure", record, "this order is malformed");
}

static void note_early(struct orders *orders, uint64_t order, uint64_t session,
		       enum early_cause cause)
{
	const uint64_t key[] = {order, session};
	struct report *report = orders->report;

	if ((*map_put(&orders->early, slice_of(key, sizeof(key))))++)
		return;
	*LIST_PUSH(&report->early_erasures) = (struct early_erasure){order, session, cause};
	report->doubted = MAX(report->doubted, order + 1);
}

void orders_check_erased(struct orders *orders, const struct record *record)
{
	const struct sender_env *sender = LIST_FIND(&orders->senders, record->sender);
	const struct slice env = sender ? sender->env : (struct slice){0};
	struct terms *terms = &orders->terms;
	const struct removal *removal = terms_removal_of(terms, record->seq);
	const uint64_t session = record->session;
	/* A thief sets the log's clock, so the age has to show by ours too. */
	const int64_t time = removal ? MIN(removal->time, time_now() + CLOCK_SLACK) : 0;

	if (!removal ||
	    (removal->by_policy && !terms_let_expire(terms, removal->seq, record, env, time))) {
		ranges_add(&orders->blanked, record->seq, record->seq + 1);
		return;
	}
	/* The policy answers for its expiries, so that one acknowledgement covers them all. */
	uint64_t order = removal->by_policy ? terms_policy(terms, removal->seq)->seq : removal->seq;

	orders->report->erased++;
	if (!session)
		return;
	if (!removal->by_policy && terms_hold_on(terms, session, order))
		note_early(orders, order, session, EARLY_UNDER_HOLD);
	else if (!removal->by_policy && terms_was_held(terms, session, order))
		note_early(orders, order, session, EARLY_AFTER_RELEASE);
	/* A bundle need not show every policy, so there its manifest says this. */
	else if (!orders->report->bundle && terms_within_period(terms, order, record, env, time))
		note_early(orders, order, session, EARLY_IN_RETENTION);
	else if (ranges_have(&orders->report->salvaged.early, session))
		note_early(orders, 0, session, EARLY_BEFORE_SALVAGE);
}

/* Whoever has the old key can go on from any point before its revocation. */
static void check_revocation(struct orders *orders, const struct expected_identity *expected)
{
	const struct revocations *known = &expected->revocations;
	struct report *report = orders->report;

	if (!known->last || map_find(&orders->revocations, hash_slice(&known->hash)) ||
	    ranges_have(&report->damaged, known->last))
		return;
	if (report->records > known->last)
		report_problem(
			report, "signature", 0, 0,
			"this is signed by a revoked key: it lacks the revocation in record %" PRIu64
			" that %s names",
			known->last, expected->from);
	else
		report->shortfall =
			"it ends before a revocation that the trust file names, so the old key's thief could have signed it";
}

void orders_finish(struct orders *orders)
{
	for (size_t i = 0; i < orders->terms.removals.len; i++)
		orders->report->pending += !orders->terms.removals.items[i].done;
	for (size_t i = 0; i < orders->blanked.len; i++) {
		const struct range *range = &orders->blanked.items[i];

		report_problem(orders->report, "erasure", range->first, range->end,
			       "the payload is gone%s",
			       terms_removal_of(&orders->terms, range->first)
				       ? " as expired, but no retention policy allowed that"
				       : ", and no authorised erasure covers it");
	}
	for (size_t i = 0; i < orders->anchors->identities.len; i++)
		check_revocation(orders, &orders->anchors->identities.items[i]);
}

void orders_free(struct orders *orders)
{
	terms_free(&orders->terms);
	map_free(&orders->early);
	map_free(&orders->revocations);
	ranges_free(&orders->absent);
	ranges_free(&orders->blanked);
	free(orders->senders.items);
}
