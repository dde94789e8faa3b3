/* Statements, and what their failures mean. */
#include "logd/store/db.h"

#include <errno.h>

#include "schema/base/timestamp.h"

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

/* SQLite notes the system's cause only for these two results, and keeps the last one. */
static int system_cause(struct db *db, int result)
{
	sqlite3_file *wal = NULL;
	int own = 0;

	if ((result & 0xff) != SQLITE_IOERR && (result & 0xff) != SQLITE_CANTOPEN)
		return 0;
	/* When a commit cannot write to the WAL, only that file knows why. */
	if (result == SQLITE_IOERR_WRITE)
		sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &wal);
	if (wal && wal->pMethods)
		wal->pMethods->xFileControl(wal, SQLITE_FCNTL_LAST_ERRNO, &own);
	return own ? own : sqlite3_system_errno(db->handle);
}

bool db_error(struct db *db, int result, struct err *err)
{
	const int code = result & 0xff, system = system_cause(db, result);
	bool current = (sqlite3_errcode(db->handle) & 0xff) == code;
	const char *text = current ? sqlite3_errmsg(db->handle) : sqlite3_errstr(result);
	/* After a failed sync nobody knows what is on disk, so that is never just "full". */
	bool full = (system == ENOSPC || system == EDQUOT || system == EFBIG) &&
		    result != SQLITE_IOERR_FSYNC;

	/* Our statements are right, so with SQLITE_ERROR the schema is not. */
	if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR ||
	    code == SQLITE_TOOBIG || code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH)
		return err_set(err, ERR_DAMAGED, "the database is damaged (%s)", text);
	if (code == SQLITE_FULL)
		err_fill(err, ERR_FULL, "the disk is full");
	else
		err_fill(err, full ? ERR_FULL : ERR_SYSTEM, system ? "%s (%s)" : "%s", text,
			 strerror(system));
	db->failure = *err;
	return false;
}

/*
 * A writer that has just opened the log empties the -shm file and then fills it. In between a
 * read-only connection fails at once, where any other would wait.
 */
static bool wait_for_writer(int result, int64_t *deadline)
{
	if (result != SQLITE_READONLY_RECOVERY && result != SQLITE_READONLY_CANTINIT)
		return false;
	if (!*deadline)
		*deadline = time_monotonic() + DB_BUSY_WAIT_MS * TIME_MS;
	sqlite3_sleep(1);
	return time_monotonic() < *deadline;
}

void db_forget_statements(struct db *db)
{
	while (db->prepared.len)
		sqlite3_finalize(db->prepared.items[--db->prepared.len].statement);
}

bool db_exec(struct db *db, const char *sql, struct err *err)
{
	/* A new temporary table can change what a name means. */
	db_forget_statements(db);
	int result = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);

	return result == SQLITE_OK || db_error(db, result, err);
}

struct query db_query(struct db *db, const char *sql)
{
	struct query query = {.db = db};
	int64_t deadline = 0;

	for (size_t i = 0; i < db->prepared.len && !query.statement; i++)
		if (db->prepared.items[i].sql == sql)
			query.statement = db->prepared.items[i].statement;
	query.temporary = sqlite3_stmt_busy(query.statement);
	if (query.statement && !query.temporary)
		return query;
	do
		query.result = sqlite3_prepare_v2(db->handle, sql, -1, &query.statement, NULL);
	while (wait_for_writer(query.result, &deadline));
	if (query.result == SQLITE_OK && !query.temporary)
		*LIST_PUSH(&db->prepared) = (struct prepared){sql, query.statement};
	return query;
}

void query_int(struct query *query, uint64_t value)
{
	if (query->result == SQLITE_OK)
		query->result =
			sqlite3_bind_int64(query->statement, ++query->bound, (int64_t)value);
}

bool query_row(struct query *query)
{
	int64_t deadline = 0;

	if (query->result != SQLITE_OK && query->result != SQLITE_ROW)
		return false;
	while (wait_for_writer(query->result = sqlite3_step(query->statement), &deadline))
		sqlite3_reset(query->statement);
	return query->result == SQLITE_ROW;
}

bool query_finish(struct query *query, struct err *err)
{
	bool ok = query->result == SQLITE_OK || query->result == SQLITE_ROW ||
		  query->result == SQLITE_DONE || db_error(query->db, query->result, err);

	if (query->temporary)
		sqlite3_finalize(query->statement);
	else
		sqlite3_reset(query->statement);
	return ok;
}

bool db_run(struct db *db, const char *sql, uint64_t *ret, struct err *err)
{
	struct query query = db_query(db, sql);
	uint64_t value = query_row(&query) ? column_int(&query, 0) : 0;

	if (ret)
		*ret = value;
	return query_finish(&query, err);
}

uint64_t column_int(struct query *query, int column)
{
	return (uint64_t)sqlite3_column_int64(query->statement, column);
}

bool column_is_null(struct query *query, int column)
{
	return sqlite3_column_type(query->statement, column) == SQLITE_NULL;
}

struct slice column_blob(struct query *query, int column)
{
	const void *bytes = sqlite3_column_blob(query->statement, column);

	/* SQLite gives NULL for a value that it has no memory for, too. */
	if (!bytes && sqlite3_errcode(query->db->handle) == SQLITE_NOMEM)
		query->result = SQLITE_NOMEM;
	if (!bytes)
		return column_is_null(query, column) ? (struct slice){0} : SLICE("");
	return slice_of(bytes, (size_t)sqlite3_column_bytes(query->statement, column));
}
