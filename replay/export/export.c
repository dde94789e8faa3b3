/* Runs an export's stages, and writes its manifest. */
#include <stdlib.h>

#include "replay/export/stages.h"
#include "replay/masking/masker.h"
#include "replay/verify/audit.h"
#include "schema/proof/fields.h"

#define PROBLEMS_STATED 20

#define ENTRY(name) extern const struct exporter exporter_##name;
#include "replay/export/formats.list"
#undef ENTRY

const struct exporter *const exporters[] = {
#define ENTRY(name) &exporter_##name,
#include "replay/export/formats.list"
#include "schema/codec/json_write.h"
	NULL,
};

bool export_is_strict(const struct export *export)
{
	return export_is_bundle(export) && (export->plan->strict || !export->plan->writer);
}

bool export_in_doubt(const struct export *export)
{
	const struct statement *statement = &export->statement;
	const struct report *report = &export->report;

	return export->revoked || export->holds_revoked || export->erased_early.len ||
	       report_in_doubt(report, export->plan->anchors) ||
	       (statement->sessions.len &&
		ranges_touch(&report->salvaged.lost, statement->sessions.items[0].id, UINT64_MAX));
}

struct slice export_text(const struct export *export, struct slice text, struct arena *arena)
{
	return mask_text(export->plan->reveal ? NULL : &export->known, text, arena);
}

struct hash_text step_hash_text(const struct step *step)
{
	return step->record ? hash_hex(step->record->hash) : (struct hash_text){0};
}

struct slice export_origin(const struct export *export)
{
	return slice_str(export->plan->catalog->store->trust.identity.name);
}

void export_put_step(struct buf *out, const struct export *export, const struct timeline *timeline,
		     const struct step *step)
{
	step_put_members(out, timeline, step);
	json_put_string(out, "hash", slice_str(step_hash_text(step).text));
	json_put_string(out, "log", export_origin(export));
}

void export_put_notes(struct buf *out, const struct export *export, const struct export_part *part,
		      const struct step *step)
{
	const struct known_secrets *known = export->plan->reveal ? NULL : &export->known;

	notes_put_member(out, known, part->notes, step->number);
	if (step == part->opening)
		notes_put_member(out, known, part->notes, 0);
}

const struct step *export_chosen_step(const struct export_part *part, size_t number)
{
	const struct step *step = timeline_step(part->timeline, number);

	return step && part->chosen[step - part->timeline->steps.items] ? step : NULL;
}

static void put_time(struct buf *out, const char *name, int64_t time)
{
	if (time != TIME_NONE)
		fields_put(out, name, slice_str(time_rfc3339(time).text));
}

/* A problem's own words may name a session that is no part of this export. */
static void put_problems(struct buf *out, const struct report *report)
{
	for (size_t i = 0; i < MIN(report->problems.len, PROBLEMS_STATED); i++) {
		const struct problem *problem = &report->problems.items[i];

		buf_printf(out, "problem %s", problem->kind);
		if (problem->first < problem->end)
			buf_printf(out, " %" PRIu64 "-%" PRIu64, problem->first, problem->end - 1);
		buf_add_byte(out, '\n');
	}
	if (report->problems.len > PROBLEMS_STATED)
		fields_put(out, "problem", SLICE("and more"));
}

static void write_manifest(struct export *export)
{
	const struct export_plan *plan = export->plan;
	struct buf *out = &export->manifest;

	fields_put(out, "format", slice_str(plan->exporter->name));
	fields_put(out, "tool", SLICE("tracewax " TRACEWAX_VERSION));
	fields_put(out, "by", plan->by);
	put_time(out, "time", export->time);
	fields_put(out, "zone", slice_str(time_local(export->time, "%z").text));
	fields_put(out, "query", plan->query);
	/* The query holds their names, so this record is erased with them, chosen or not. */
	for (uint64_t id = 0; ranges_next(&plan->filter->sessions, &id); id++)
		if (!LIST_FIND(&export->statement.sessions, id))
			fields_put_count(out, "asked", id);
	put_time(out, "from", plan->filter->from);
	put_time(out, "to", plan->filter->to);
	fields_put_count(out, "size", export->size);
	if (!export_is_bundle(export)) {
		fields_put_count(out, "steps", export->steps);
		fields_put(out, "secrets", plan->reveal ? SLICE("revealed") : SLICE("masked"));
	} else {
		fields_put(out, "completeness",
			   export_is_strict(export) ? SLICE("strict") : SLICE("stated"));
	}
	fields_put_hash(out, "digest", export->digest);
	buf_add(out, buf_slice(&export->blind_spots));
	put_problems(out, &export->report);
	statement_format(&export->statement, out);
}

static bool log_manifest(struct export *export, struct err *err)
{
	const struct export_plan *plan = export->plan;

	if (!plan->writer)
		return plan->log_access(plan->context, export, err);
	if (!log_export(plan->writer, buf_slice(&export->manifest), &export->record,
			&export->checkpoint, err))
		return err_wrap(err, "the export could not be logged, so nothing was written");
	plan->logged(plan->context);

	return true;
}

static bool show_progress(void *context, const struct verify_range *step, struct err *err)
{
	const struct export *export = context;

	(void)err;
	export->plan->progress("verifying", step->end, step->total);
	return true;
}

/* All of it, since a wrong index or damage elsewhere could hide part of the selection. */
static bool verify(struct export *export, struct err *err)
{
	const struct export_plan *plan = export->plan;

	const struct report *report = &export->report;

	if (!audit_log(plan->dir, plan->anchors, show_progress, export, &export->report, err))
		return false;
	/* The catalog knows only the revocations that the index lists. */
	ranges_join(&plan->catalog->revoked, &report->revoked);
	if (plan->contradiction)
		report_problem(&export->report, "rollback", 0, 0, "%s", plan->contradiction);
	return !report->problems.len || plan->include_damaged ||
	       err_set(err, ERR_DAMAGED,
		       "nothing was exported, because %s fails its check (%.*s); `tracewax verify` says more, and --include-damaged exports it with the damage marked",
		       plan->dir, SLICE_FMT(report->problems.items[0].text));
}

static bool write_contents(struct export *export, struct err *err)
{
	const struct exporter *exporter = export->plan->exporter;
	struct store *store = export->plan->catalog->store;

	export->size = store->head.size ? store->head.size : block_end(&store->tail.block);
	return store_make_durable(store, err) && verify(export, err) &&
	       export_find_subject(export, err) &&
	       (!exporter->begin || exporter->begin(export, err)) && export_select(export, err) &&
	       (!export_is_bundle(export) ||
		export_find_secrets(export, &export->statement, err)) &&
	       export_count_records(export, err) && export_find_orders(export, err) &&
	       export_find_outages(export, err) &&
	       (!exporter->finish || exporter->finish(export, err));
}

static bool read_log(struct export *export, struct err *err)
{
	struct catalog *catalog = export->plan->catalog;

	export->time = time_now();
	if (!catalog_begin(catalog, err))
		return false;
	bool ok = write_contents(export, err);

	catalog_end(catalog);
	return ok;
}

static bool seal(struct export *export, struct err *err)
{
	const struct exporter *exporter = export->plan->exporter;

	export->digest = outfile_digest(export->file);
	write_manifest(export);
	if (!log_manifest(export, err) || (exporter->seal && !exporter->seal(export, err)))
		return false;
	export->file_hash = outfile_digest(export->file);
	return true;
}

bool export_run(struct export *exports, size_t count, const char *path, struct err *err)
{
	struct outfile file = {0};
	bool ok = outfile_open(&file, path, err);

	for (size_t i = 0; ok && i < count; i++) {
		exports[i].file = &file;
		exports[i].known.across_sessions = true;
		exports[i].place = i;
		exports[i].logs = count;
		ok = read_log(&exports[i], err);
	}
	ok = ok && outfile_sync(&file, err);
	for (size_t i = 0; i < count; i++) {
		ok = ok && seal(&exports[i], err);
		exports[i].file = NULL;
	}
	ok = ok && outfile_publish(&file, err);
	outfile_close(&file);
	return ok;
}

void export_free(struct export *export)
{
	if (export->state)
		export->plan->exporter->free(export->state);
	report_free(&export->report);
	statement_free(&export->statement);
	ranges_free(&export->blocks);
	ranges_free(&export->senders);
	ranges_free(&export->orders);
	ranges_free(&export->uptime);
	ranges_free(&export->untested);
	ranges_free(&export->erased_early);
	ranges_free(&export->secret_records);
	buf_free(&export->blind_spots);
	terms_free(&export->terms);
	casebook_free(&export->casebook);
	known_free(&export->known);
	other_people_free(&export->others);
	buf_free(&export->manifest);
	buf_free(&export->checkpoint);
	*export = (struct export){0};
}
