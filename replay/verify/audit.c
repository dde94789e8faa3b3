#include "replay/verify/audit.h"

#include <errno.h>

#include "logd/index/counts.h"
#include "logd/index/facts.h"
#include "logd/index/index.h"
#include "logd/store/layout.h"
#include "logd/store/readahead.h"
#include "replay/verify/bundle.h"
#include "replay/verify/statements.h"
#include "schema/base/file.h"
#include "schema/sql.h"

struct audit {
	struct store *store;
	struct readahead *ahead;
	struct report *report;
	bool current; /* the log's index is of this release */
	struct summary spare;
	struct map next_indexes; /* by session */
	uint64_t summaries;	 /* that belong to authentic blocks */
	struct ranges misdescribed;
	struct ranges exports;
	verify_range_fn *on_range;
	void *context;
	struct verify_range bytes; /* of a bundle */
};

static void note_exports(struct audit *audit, const struct block *block)
{
	for (size_t i = 0; i < block->records.len; i++)
		if (block->records.items[i].kind == RECORD_EXPORT)
			ranges_add(&audit->exports, block->first + i, block->first + i + 1);
}

static void check_indexes(struct audit *audit, const struct verify_range *range,
			  const struct summary *summary)
{
	for (size_t i = 0; i < summary->shares.len; i++) {
		const struct share *share = &summary->shares.items[i];
		uint64_t *next = map_put(&audit->next_indexes, map_key(&share->row.id));
		const struct record *first = block_find(&range->stored->block, share->row.id);
		bool opened = *next || (first && first->session == first->seq && !first->index);

		if ((!opened || !share->in_order || share->first_index != *next) &&
		    !audit->report->damaged.len)
			report_problem(audit->report, "chain", range->first, range->end,
				       "the records of session @%" PRIu64 " skip or repeat a place",
				       share->row.id);
		*next += share->row.records;
	}
}

static bool check_summary(struct audit *audit, const struct stored_block *stored,
			  const struct summary *summary, struct err *err)
{
	struct query query =
		db_query(&audit->store->db, "SELECT first, link, signature, head, sessions, shares "
					    "FROM main.summaries WHERE first = ?");
	struct checkpoint checkpoint = {0};
	struct buf expected = {0};
	struct buf shares = {0};
	struct summary_row row;
	struct err ignored;

	/* Without its checkpoint the block has been reported already. */
	bool right = !checkpoint_parse(buf_slice(&stored->checkpoint), &checkpoint, &ignored);

	query_int(&query, summary->first);
	if (query_row(&query)) {
		const bool readable = summary_row_take(&query, &row) &&
				      summary_shares_take(column_blob(&query, 5), &shares);
		/* A block that was compressed anew is proved record by record when it is read. */
		struct summary_head head = summary_head_of(
			summary, checkpoint.root, readable ? row.head.frame : stored->frame);

		audit->summaries++;
		head.shares = summary_shares_hash(buf_slice(&summary->ids), buf_slice(&shares));
		summary_head_pack(&expected, &head);
		right |= readable && slice_equal(column_blob(&query, 3), buf_slice(&expected)) &&
			 slice_equal(column_blob(&query, 4), buf_slice(&summary->ids)) &&
			 summary_agrees(summary, buf_slice(&shares)) &&
			 summary_row_is_signed(&row, &audit->store->trust.identity);
	}
	buf_free(&shares);
	if (!right)
		ranges_add(&audit->misdescribed, summary->first, summary->first + summary->count);
	buf_free(&expected);
	/* A table that is not as it should be is reported with the layout. */
	return query_finish(&query, err) || err->kind == ERR_DAMAGED;
}

static bool rebuild_block(void *context, const struct verify_range *range, struct err *err)
{
	struct audit *audit = context;

	if (range->authentic) {
		const struct summary *summary =
			summary_of(range->stored, &summary_checking, &audit->spare);

		note_exports(audit, &range->stored->block);
		check_indexes(audit, range, summary);
		if (audit->current && !range->is_tail &&
		    (!index_add_block(&audit->store->db, &range->stored->block, summary, err) ||
		     !check_summary(audit, range->stored, summary, err)))
			return false;
	}
	if (audit->on_range && !audit->on_range(audit->context, range, err))
		return false;
	readahead_advance(audit->ahead, range->end);
	return true;
}

static void report_index(struct audit *audit, struct range records, const char *what)
{
	report_problem(audit->report, "index", records.first, records.end,
		       "the index of %s is wrong here; `tracewax reindex` builds it again", what);
}

static bool check_summaries(struct audit *audit, struct err *err)
{
	struct ranges wrong = {0};
	uint64_t rows = 0;

	if (!db_run(&audit->store->db, "SELECT count(*) FROM main.summaries", &rows, err))
		return false;
	ranges_subtract(&audit->misdescribed, &audit->report->damaged, &wrong);
	for (size_t i = 0; i < wrong.len; i++)
		report_index(audit, wrong.items[i], "blocks");
	if (rows != audit->summaries && !audit->report->damaged.len)
		report_index(audit, (struct range){0}, "blocks");
	ranges_free(&wrong);
	return true;
}

static bool check_facts(struct audit *audit, struct err *err)
{
	struct directory directory = {.store = audit->store};
	struct ranges wrong = {0};
	struct err fault;

	if (audit->report->problems.len || !facts_size(audit->store->dir))
		return true;
	if (!facts_check(audit->store, &fault))
		report_problem(audit->report, "index", 0, 0,
			       "%s; `tracewax reindex` builds the facts again", fault.text);
	bool ok = directory_update(&directory, err) && counts_check(&directory, &wrong, err);

	for (size_t i = 0; i < wrong.len; i++)
		report_index(audit, wrong.items[i], "sessions' counts");
	ranges_free(&wrong);
	directory_clear(&directory);
	return ok;
}

/* Put in order, the two sides are merged as they are read, and neither is copied. */
#define ONLY_IN(one, other, table, order) \
	"(SELECT * FROM " one "." table " EXCEPT SELECT * FROM " other "." table \
	" ORDER BY " order " LIMIT -1)"
#define DIFFERENT(key, table, order) \
	"SELECT " key " AS id FROM " ONLY_IN("main", "temp", table, \
					     order) " UNION SELECT " key \
						    " FROM " ONLY_IN("temp", "main", table, order)

static bool compare(struct audit *audit, const char *sql, const char *what, struct err *err)
{
	struct query query = db_query(&audit->store->db, sql);

	while (query_row(&query)) {
		uint64_t id = column_int(&query, 0);

		if (!ranges_have(&audit->report->damaged, id))
			report_index(audit, (struct range){id, id + (id < audit->report->records)},
				     what);
	}
	return query_finish(&query, err);
}

static bool check_pages(struct db *db, struct err *err)
{
	struct query query = db_query(db, "PRAGMA main.integrity_check(1)");
	bool ok = !query_row(&query) || slice_is(column_blob(&query, 0), "ok") ||
		  err_set(err, ERR_DAMAGED, "the database is damaged (%.*s)",
			  SLICE_FMT(column_blob(&query, 0)));
	int cause = 0;

	/* The check words a failed read as damage. To SQLite, and so to us, only EIO is that. */
	sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
	if (!ok && cause && cause != EIO)
		err_fill(err, ERR_SYSTEM, "cannot read the database: %s", strerror(cause));
	return query_finish(&query, err) && ok;
}

static bool check_index(struct audit *audit, struct err *err)
{
	struct db *db = &audit->store->db;
	uint64_t versions = 0;

	return layout_check(db, sql_log, sql_index, err) &&
	       db_run(db, "SELECT count(*) FROM main.derivation", &versions, err) &&
	       (versions == 1 || err_set(err, ERR_DAMAGED, "the index has two versions")) &&
	       check_summaries(audit, err) &&
	       compare(audit, DIFFERENT("id", "sessions", "1"), "sessions", err) &&
	       compare(audit, DIFFERENT("block", "threads", "1, 2, 3"), "traces", err) &&
	       compare(audit, DIFFERENT("seq", "marks", "1, 2"), "the log's own records", err) &&
	       (audit->report->damaged.len ||
		compare(audit, DIFFERENT("id", "senders", "1"), "senders", err));
}

static bool already_said(const struct report *report, const char *text)
{
	for (size_t i = 0; i < report->problems.len; i++)
		if (slice_is(report->problems.items[i].text, text))
			return true;
	return false;
}

static bool audit_store(struct audit *audit, const struct anchors *anchors, struct err *err)
{
	struct store *store = audit->store;
	struct report *report = audit->report;
	const bool current = index_is_current(&store->db);

	audit->current = current;
	audit->ahead = readahead_open(store, NULL, true, &summary_checking);
	/* Nothing here looks a session up by name; SQLite checks that index against its table. */
	if (!index_create(&store->db, true, err) ||
	    !db_exec(&store->db, "DROP INDEX temp.sessions_by_name", err) ||
	    !verify_store(store, anchors, rebuild_block, audit, report, err) ||
	    !statements_check(store, &audit->exports, report, err))
		return false;
	if (!current)
		report->index = INDEX_NOT_IN_USE;
	if ((!current || check_index(audit, err)) && check_pages(&store->db, err) &&
	    check_facts(audit, err)) {
		report->index = current ? INDEX_CHECKED : INDEX_NOT_IN_USE;
	} else if (err->kind != ERR_DAMAGED) {
		return false;
	} else if (!already_said(report, err->text)) {
		report_problem(report, "database", 0, 0, "%s", err->text);
	}
	report_find_sessions(report, store);
	return verify_rule_out_system(store, report, err);
}

static bool show_bundle_progress(void *context, const struct bundle_item *item, struct err *err)
{
	struct audit *audit = context;
	struct verify_range *bytes = &audit->bytes;

	bytes->end += BUNDLE_FRAME_SIZE + item->body.len;
	if (bytes->end - bytes->first < MIB)
		return true;
	bool ok = audit->on_range(audit->context, bytes, err);

	bytes->first = bytes->end;
	return ok;
}

bool audit_log(const char *dir, const struct anchors *anchors, verify_range_fn *on_range,
	       void *context, struct report *report, struct err *err)
{
	struct audit audit = {.report = report, .on_range = on_range, .context = context};
	struct err ignored;

	audit.bytes =
		(struct verify_range){.total = file_size(dir), .authentic = true, .sound = true};
	if (bundle_is(dir))
		return bundle_read(dir, anchors, on_range ? show_bundle_progress : NULL, &audit,
				   report, err);
	if (!verify_open(dir, anchors, report, &audit.store, err))
		return false;
	bool ok = !audit.store || audit_store(&audit, anchors, err);

	if (!ok && err->kind == ERR_DAMAGED) {
		report_problem(report, "database", 0, 0, "%s", err->text);
		ok = true;
	}
	/* A pin that cannot be written stays where it was, which is safe. */
	if (ok && audit.store && anchors->pinned && !report->problems.len &&
	    store_make_durable(audit.store, &ignored))
		(void)!pin_advance(dir, &report->trust, buf_slice(&audit.store->head_bytes),
				   &ignored);
	summary_free(&audit.spare);
	map_free(&audit.next_indexes);
	ranges_free(&audit.misdescribed);
	ranges_free(&audit.exports);
	readahead_close(audit.ahead);
	store_close(audit.store);
	return ok;
}
