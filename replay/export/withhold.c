/* Which payloads an export leaves out. */
#include "replay/export/stages.h"
#include "replay/masking/masker.h"
#include "replay/session/reference.h"
#include "replay/session/reviews.h"
#include "replay/session/sweep.h"
#include "schema/proof/fields.h"

struct secret_search {
	struct export *export;
	const struct statement *sessions;
	struct ranges holders; /* the sessions that have a secret */
};

/* In the log's order, since other sessions know a long secret from where it came first. */
static bool search_block(void *context, const struct stored_block *stored, struct err *err)
{
	struct secret_search *search = context;
	struct export *export = search->export;

	(void)err;
	for (size_t i = 0; i < stored->block.records.len; i++) {
		const struct record *record = &stored->block.records.items[i];

		if (!LIST_FIND(&search->sessions->sessions, record->session) || record->erased ||
		    !(known_occurs(&export->known, record->payload) ||
		      payload_has_secret(&(struct known_secrets){0}, record->payload)))
			continue;
		known_gather_bytes(&export->known, record->payload);
		ranges_add(&export->secret_records, record->seq, record->seq + 1);
		ranges_add(&search->holders, record->session, record->session + 1);
	}
	return true;
}

/* Within its session a secret counts earlier too, in part, and under any encoding. */
static bool search_sessions(struct export *export, const struct ranges *sessions, struct err *err)
{
	struct catalog *catalog = export->plan->catalog;
	const struct filter filter = {.sessions = *sessions};
	struct sweep sweep = {.catalog = catalog, .filter = &filter, .done = !sessions->len};
	const struct timeline *part = NULL;
	struct known_secrets known = {0};
	bool ok = true;

	while (ok && !sweep.done && (ok = sweep_next(&sweep, &part, err))) {
		if (part && part->starts) {
			known_free(&known);
			ok = known_gather_session(&known, catalog, part, err);
		}
		for (size_t i = 0; ok && part && known.list.len && i < part->records.len; i++) {
			const struct record *record = &part->records.items[i].record;

			if (!ranges_have(&export->secret_records, record->seq) &&
			    payload_has_secret(&known, record->payload))
				ranges_add(&export->secret_records, record->seq, record->seq + 1);
		}
	}
	known_free(&known);
	sweep_free(&sweep);
	return ok;
}

bool export_find_secrets(struct export *export, const struct statement *sessions, struct err *err)
{
	const struct export_plan *plan = export->plan;
	struct secret_search search = {export, .sessions = sessions};

	/* A mask would change a bundle's hashes. */
	if (!plan->withhold.secrets && (plan->reveal || !export_is_bundle(export)))
		return true;
	bool ok = export_each_block(export, sessions, "looking for secrets", search_block, &search,
				    err);

	ok = ok && search_sessions(export, &search.holders, err);
	ranges_free(&search.holders);
	return ok;
}

enum bundle_tag export_known_form(const struct export *export, const struct record *record)
{
	if (ranges_have(&export->plan->catalog->withheld.records, record->seq))
		return BUNDLE_WITHHELD;
	return record->erased ? BUNDLE_ERASED : BUNDLE_RECORD;
}

/* A note may quote its step, and a review anything that the reviewer read. */
static bool is_about(const struct record *record, const struct ranges *records)
{
	uint64_t cited = 0;

	if (record->kind == RECORD_REVIEW)
		return ranges_touch(records, record->session, review_reach(record) + 1);
	return record->kind == RECORD_NOTE && fields_get_count(record->payload, "record", &cited) &&
	       ranges_have(records, cited);
}

enum bundle_tag export_decide_form(const struct export *export, const struct record *record)
{
	const struct withholding *withhold = &export->plan->withhold;

	if (record->erased)
		return export_known_form(export, record);
	/* Without the record that opens it, a session would have no name. */
	bool asked = ranges_have(&withhold->records, record->seq) ||
		     is_about(record, &withhold->records) ||
		     (withhold->all && record->kind != RECORD_SESSION);

	return asked || ranges_have(&export->secret_records, record->seq) ? BUNDLE_WITHHELD
									  : BUNDLE_RECORD;
}

static bool withhold_step(struct withholding *withholding, struct catalog *catalog,
			  struct slice text, struct err *err)
{
	struct timeline timeline = {0};
	struct reference reference;
	bool ok = reference_resolve(catalog, text, REFERENCE_STEP, &reference, err) &&
		  timeline_load_step(&timeline, catalog, reference.session, reference.step,
				     TIMELINE_PLAIN | TIMELINE_NARROW, err) &&
		  timeline_has_step(&timeline, reference.step, err);

	const struct step *step = ok ? timeline_step(&timeline, reference.step) : NULL;

	for (size_t i = 0; step && i < MAX(step_source_count(step), 1); i++) {
		uint64_t seq = step_record_seq(step, i);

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
	else if (slice_has(text, ":"))
		return withhold_step(withholding, catalog, text, err);
	else if (!ranges_parse(text, catalog->store->head.size, &withholding->records))
		return err_set(err, ERR_USAGE,
			       "\"%.*s\" is none of: secrets, all, SESSION:STEP, or rising numbers "
			       "of the log's records such as 12,40-45",
			       SLICE_FMT(slice_head(text, 80)));
	return true;
}
