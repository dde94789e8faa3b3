/* Chooses the sessions, and gives their steps to the exporter. */
#include <stdlib.h>

#include "replay/export/stages.h"
#include "replay/masking/masker.h"
#include "replay/rules/log_scan.h"
#include "replay/session/step_texts.h"
#include "replay/session/sweep.h"

struct selection {
	struct export *export;
	struct statement candidates;
	struct ranges holders; /* the sessions that hold one of the texts */
	struct ranges
		doubtful; /* candidates that are only looked at for whether they are untested */
};

enum candidacy {
	CANDIDACY_NONE,
	CANDIDACY_DOUBTFUL, /* it fails a test that it may have passed before an erasure */
	CANDIDACY_GOOD,
};

static enum candidacy judge_row(const struct selection *selection, const struct session_row *row)
{
	const struct export_plan *plan = selection->export->plan;
	bool holds = !plan->texts.len || ranges_have(&selection->holders, row->id);
	struct filter testable = *plan->filter;

	if (holds && filter_allows_row(&testable, row))
		return CANDIDACY_GOOD;
	if (!row->sandbox.len)
		testable.sandbox = (struct slice){0};
	if (row->tally.erased) {
		testable.from = testable.to = TIME_NONE;
		filter_drop_profile(&testable);
	}
	return (holds || row->tally.erased || !row->name.ptr) && filter_allows_row(&testable, row)
		       ? CANDIDACY_DOUBTFUL
		       : CANDIDACY_NONE;
}

/* A session lies in the sandbox of the sender that opened it, which an erasure leaves known. */
static bool restore_sandbox(struct catalog *catalog, struct session_row *row, struct arena *arena,
			    struct err *err)
{
	struct sender sender = {0};

	if (row->sandbox.len)
		return true;
	bool ok = catalog_sender(catalog, row->sender, arena, &sender, err);

	row->sandbox = sender.sandbox;
	return ok;
}

static bool find_candidates(struct selection *selection, struct statement *candidates,
			    struct err *err)
{
	struct export *export = selection->export;
	const struct export_plan *plan = export->plan;
	/* Only its counts say whether a session without the text has erased steps. */
	bool count =
		(plan->texts.len && export->report.erased) || filter_needs_profile(plan->filter);
	struct session_row row = {0};
	struct arena arena = {0};
	bool ok = export_find_texts(plan, &selection->holders, err);

	while (ok &&
	       (ok = (count ? catalog_next : catalog_next_uncounted)(plan->catalog, row.id, false,
								     &arena, &row, err)) &&
	       row.id && (ok = restore_sandbox(plan->catalog, &row, &arena, err))) {
		enum candidacy candidacy = judge_row(selection, &row);

		if (candidacy == CANDIDACY_DOUBTFUL && !filter_needs_steps(plan->filter))
			ranges_add(&export->untested, row.id, row.id + 1);
		else if (candidacy != CANDIDACY_NONE)
			LIST_PUSH(&candidates->sessions)->id = row.id;
		if (candidacy == CANDIDACY_DOUBTFUL)
			ranges_add(&selection->doubtful, row.id, row.id + 1);
		arena_reset(&arena);
	}
	arena_free(&arena);
	return ok;
}

static bool withhold_in_block(void *context, const struct stored_block *stored, struct err *err)
{
	struct selection *selection = context;
	struct export *export = selection->export;

	(void)err;
	for (size_t i = 0; i < stored->block.records.len; i++) {
		const struct record *record = &stored->block.records.items[i];

		if (!LIST_FIND(&selection->candidates.sessions, record->session) ||
		    export_decide_form(export, record) != BUNDLE_WITHHELD)
			continue;
		/* Its secrets may recur in what is shown. */
		known_gather_bytes(&export->known, record->payload);
		ranges_add(&export->plan->catalog->withheld.records, record->seq, record->seq + 1);
	}
	return true;
}

/* A bundle's sessions are chosen by what they hold, withheld or not. */
static bool decide_withheld(struct selection *selection, struct err *err)
{
	const struct withholding *withhold = &selection->export->plan->withhold;

	return export_is_bundle(selection->export) ||
	       !(withhold->all || withhold->secrets || withhold->records.len) ||
	       (export_find_secrets(selection->export, &selection->candidates, err) &&
		export_each_block(selection->export, &selection->candidates, "reading",
				  withhold_in_block, selection, err));
}

struct session_pass {
	uint64_t session;
	struct timeline timeline;
	struct scan *scan;
	struct findings findings;
	struct known_secrets known;
	struct buf alias;
	bool chosen, possible;
};

/* Gives whether it held a secret of its own session, or a long one of an earlier session. */
static bool mask_exported(struct export *export, struct session_pass *pass, struct step *step)
{
	struct arena *arena = &pass->timeline.arena;
	struct step plain = *step;
	struct json *before[STEP_VALUES];
	struct json *after[STEP_VALUES];
	bool masked = false;

	*step = mask_step(&pass->known, &plain, arena);
	step_values(&plain, before);
	step_values(step, after);
	for (size_t i = 0; i < STEP_VALUES; i++) {
		*after[i] = known_hide_json(&export->known, *after[i], arena);
		masked |= after[i]->ptr != before[i]->ptr;
	}
	return masked;
}

static bool mask_steps(struct export *export, struct session_pass *pass,
		       const struct export_part *part, struct err *err)
{
	struct timeline *timeline = &pass->timeline;
	struct known_secrets *known = &pass->known;

	if (!part->first)
		known_gather(known, timeline);
	else if (!known_gather_session(known, export->plan->catalog, timeline, err))
		return false;
	if (known->list.len)
		known_gather(&export->known, timeline);
	for (size_t i = 0; i < timeline->steps.len; i++)
		export->masked +=
			mask_exported(export, pass, &timeline->steps.items[i]) && part->chosen[i];
	return true;
}

static bool give_part(struct export *export, struct session_pass *pass, struct export_part *part,
		      struct err *err)
{
	const struct export_plan *plan = export->plan;
	struct timeline *timeline = &pass->timeline;
	struct session_row *row = &timeline->row;
	struct findings *findings = &pass->findings;

	for (size_t i = 0; i < timeline->steps.len; i++) {
		struct step *step = &timeline->steps.items[i];

		export->steps += part->chosen[i];
		export->failed += part->chosen[i] && step->proof == STEP_FAILED;
		export->revoked += part->chosen[i] && (step->marks & STEP_KEY_REVOKED);
	}
	if (!plan->reveal && !mask_steps(export, pass, part, err))
		return false;
	row->alias = export_text(export, buf_slice(&pass->alias), &timeline->arena);
	row->name = export_text(export, row->name, &timeline->arena);
	if (plan->subject)
		export_hide_others(export, timeline, part->chosen);
	for (size_t i = 0; i < findings_total(findings); i++) {
		struct finding *finding = findings_at(findings, i);

		finding->session = session_name(row);
		if (plan->reveal)
			continue;
		/* The scanner knows only this session's secrets, and not earlier sessions'. */
		finding->why = known_hide(&export->known, finding->why, &findings->arena);
		finding->evidence = known_hide(&export->known, finding->evidence, &findings->arena);
	}
	return plan->exporter->part(export, part, err) && outfile_drain(export->file, err);
}

static bool take_part(struct selection *selection, struct session_pass *pass, bool last,
		      struct err *err)
{
	struct export *export = selection->export;
	struct timeline *timeline = &pass->timeline;
	bool *chosen = arena_alloc(&timeline->arena, timeline->steps.len);
	struct session_notes notes = {0};
	struct export_part part = {timeline, &pass->findings, chosen, !pass->chosen,
				   last,     .notes = &notes};
	bool doubtful = ranges_have(&selection->doubtful, pass->session);

	if (!pass->alias.len)
		buf_set(&pass->alias, timeline->row.alias);
	notes_load(&notes, timeline);
	pass->chosen |= !filter_needs_steps(export->plan->filter) && !export->plan->subject;
	for (size_t i = 0; i < timeline->steps.len; i++) {

		const struct step *step = &timeline->steps.items[i];

		chosen[i] = !doubtful && filter_allows_step(export->plan->filter, step) &&
			    export_concerns_subject(export, timeline, &notes, step);
		if (chosen[i] && part.first && !part.opening)
			part.opening = step;
		pass->chosen |= chosen[i];
		pass->possible = pass->possible || chosen[i] ||
				 ((!export->plan->subject || step->event.kind == EVENT_ERASED) &&
				  filter_may_allow_step(export->plan->filter, step));
	}
	/* A part that is not chosen still bears on the findings in later ones. */
	if (export->plan->exporter->wants_findings && (pass->chosen || !last))
		scan_continue(&pass->scan, export->plan->scanner, timeline, false, &pass->findings);
	if (export->plan->subject)
		export_hide_others_notes(export, pass->session, &notes);
	bool ok = !pass->chosen || export_is_bundle(export) || give_part(export, pass, &part, err);

	notes_free(&notes);
	findings_free(&pass->findings);
	return ok;
}

static void end_session(struct export *export, struct session_pass *pass)
{
	if (pass->chosen)
		LIST_PUSH(&export->statement.sessions)->id = pass->session;
	else if (pass->possible)
		ranges_add(&export->untested, pass->session, pass->session + 1);
	buf_free(&pass->alias);
	known_free(&pass->known);
	scan_close(pass->scan);
	*pass = (struct session_pass){0};
}

static bool is_candidate(void *context, const struct session_row *row)
{
	return LIST_FIND(&((struct selection *)context)->candidates.sessions, row->id) != NULL;
}

static bool take_sessions(struct selection *selection, struct err *err)
{
	struct export *export = selection->export;
	struct sweep sweep = {.catalog = export->plan->catalog,
			      .wants = is_candidate,
			      .context = selection,
			      .hashes = !export_is_bundle(export)};
	struct session_pass pass = {0};
	bool ok = true;

	while (ok && !sweep.done) {
		const struct timeline *part = NULL;

		export->plan->progress("exporting", sweep.position, sweep.end);
		ok = sweep_next(&sweep, &part, err);
		if (!part)
			continue;
		if (part->row.id != pass.session)
			end_session(export, &pass);
		pass.session = part->row.id;
		pass.timeline = sweep_take(&sweep);
		ok = take_part(selection, &pass, pass.timeline.ends, err);
		if (export_is_bundle(export) && pass.chosen)
			sweep_skip(&sweep, pass.session);
		export->parted += pass.chosen && !export_is_bundle(export) && pass.timeline.ends &&
				  !pass.timeline.starts;
		timeline_free(&pass.timeline);
	}
	end_session(export, &pass);
	sweep_free(&sweep);
	return ok;
}

static bool show_progress(void *context, const struct sweep *sweep)
{
	((struct selection *)context)
		->export->plan->progress("scanning", sweep->position, sweep->end);
	return true;
}

static bool select_by_steps(struct selection *selection, struct err *err)
{
	const struct export_plan *plan = selection->export->plan;

	return (!plan->exporter->wants_findings ||
		log_scan_memory(plan->scanner, plan->catalog, show_progress, selection, err)) &&
	       find_candidates(selection, &selection->candidates, err) &&
	       decide_withheld(selection, err) &&
	       casebook_update(&selection->export->casebook, plan->catalog, err) &&
	       take_sessions(selection, err);
}

bool export_select(struct export *export, struct err *err)
{
	const struct export_plan *plan = export->plan;
	struct selection selection = {.export = export};

	bool ok = export_is_bundle(export) && !filter_needs_steps(plan->filter)
			  ? find_candidates(&selection, &export->statement, err)
			  : select_by_steps(&selection, err);

	statement_free(&selection.candidates);
	ranges_free(&selection.holders);
	ranges_free(&selection.doubtful);
	return ok;
}
