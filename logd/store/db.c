#include "logd/store/db.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "schema/base/file.h"
#include "schema/proof/block.h"

#define WAL_HEADER_SIZE 32

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

/* When a commit cannot write to the WAL, only that file knows why. */
static int system_cause(struct db *db, int result)
{
	int cause = sqlite3_system_errno(db->handle);
	sqlite3_file *wal = NULL;
	int own = 0;

	if (result == SQLITE_IOERR_WRITE &&
	    sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &wal) ==
		    SQLITE_OK &&
	    wal && wal->pMethods)
		wal->pMethods->xFileControl(wal, SQLITE_FCNTL_LAST_ERRNO, &own);
	return own ? own : cause;
}

static bool db_error(struct db *db, int result, struct err *err)
{
	int system = system_cause(db, result);
	bool current = (sqlite3_errcode(db->handle) & 0xff) == (result & 0xff);
	const char *text = current ? sqlite3_errmsg(db->handle) : sqlite3_errstr(result);

	switch (result & 0xff) {
	case SQLITE_FULL:
		return err_set(err, ERR_FULL, "the disk is full");
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* our statements are right, so the schema is not */
	case SQLITE_TOOBIG:
	case SQLITE_CONSTRAINT:
	case SQLITE_MISMATCH:
		return err_set(err, ERR_DAMAGED, "the database is damaged (%s)", text);
	default:
		/* SQLite notes the system's cause only for these two, and keeps the last one. */
		if (!system ||
		    ((result & 0xff) != SQLITE_IOERR && (result & 0xff) != SQLITE_CANTOPEN))
			return err_set(err, ERR_SYSTEM, "%s", text);
		/* After a failed sync nobody knows what is on disk, so that is never just "full".
		 */
		bool full = (system == ENOSPC || system == EDQUOT || system == EFBIG) &&
			    result != SQLITE_IOERR_FSYNC;

		return err_set(err, full ? ERR_FULL : ERR_SYSTEM, "%s (%s)", text,
			       strerror(system));
	}
}

/*
 * A writer that has just opened the log empties the -shm file and then fills it. In between a
 * read-only connection fails at once, where any other would wait.
 */
static bool wait_for_writer(int result, unsigned *waited_ms)
{
	if ((result != SQLITE_READONLY_RECOVERY && result != SQLITE_READONLY_CANTINIT) ||
	    ++*waited_ms > DB_BUSY_WAIT_MS)
		return false;
	usleep(1000);
	return true;
}

static void forget_prepared(struct db *db)
{
	for (size_t i = 0; i < db->prepared.len; i++)
		sqlite3_finalize(db->prepared.items[i].statement);
	db->prepared.len = 0;
}

bool db_exec(struct db *db, const char *sql, struct err *err)
{
	/* A new temporary table can change what a name means. */
	forget_prepared(db);
	int result = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);

	return result == SQLITE_OK || db_error(db, result, err);
}

static bool open_guarded(const char *path, const char *options, int flags, struct db *db,
			 struct err *err)
{
	char *absolute = file_absolute(path);
	struct buf uri = {0};
	int persist = 1;

	buf_add_str(&uri, "file://");
	for (const char *at = absolute; *at; at++)
		buf_printf(&uri, strchr("%?#", *at) ? "%%%02X" : "%c", *at);
	buf_printf(&uri, "?%s", options);
	*db = (struct db){0};
	int result = sqlite3_open_v2(
		buf_str(&uri), &db->handle,
		flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE, NULL);

	buf_free(&uri);
	free(absolute);
	if (result != SQLITE_OK)
		return db_error(db, result, err) || err_wrap(err, "cannot open %s", path);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_limit(db->handle, SQLITE_LIMIT_LENGTH, (int)(BLOCK_BODY_MAX + 4 * MIB));
	sqlite3_busy_timeout(db->handle, DB_BUSY_WAIT_MS);
	/* Without its -wal and -shm files, a user who cannot write could not open the log. */
	sqlite3_file_control(db->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
	return true;
}

/* A live writer's first frame follows the header at once. */
static bool stays_bare(const char *wal)
{
	for (int tries = 0; tries < 100 && file_size(wal) == WAL_HEADER_SIZE; tries++)
		usleep(10000);
	return file_size(wal) == WAL_HEADER_SIZE;
}

bool db_open_reading(const char *path, struct db *ret, struct err *err)
{
	char *wal = mem_printf("%s-wal", path);
	char *shm = mem_printf("%s-shm", path);
	bool shared = file_exists(shm) && file_exists(wal);
	bool private_wal = !shared && file_size(wal) > 0;
	/* A writer always leaves both files, so without them this is a copy that nobody writes. */
	const char *options = private_wal ? "vfs=unix-none" : "immutable=1";

	/*
	 * A crash can leave a WAL with a header and no frame, on which SQLite's read-only mode
	 * fails with "locking protocol". Then let it renew the -shm file, or else read log.db,
	 * which is whole.
	 */
	if (shared && file_size(wal) == WAL_HEADER_SIZE && access(shm, W_OK) == 0)
		options = "";
	else if (shared && !stays_bare(wal))
		options = "readonly_shm=1";

	free(wal);
	free(shm);
	return open_guarded(path, options, SQLITE_OPEN_READONLY, ret, err) &&
	       (!private_wal || db_exec(ret, "PRAGMA main.locking_mode = EXCLUSIVE", err)) &&
	       db_exec(ret, "PRAGMA cell_size_check = ON", err);
}

bool db_open_writing(const char *path, struct db *ret, struct err *err)
{
	/* Without a limit, a WAL that one slow reader made grow would keep its size. */
	return open_guarded(path, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, ret, err) &&
	       db_exec(ret,
		       "PRAGMA cell_size_check = ON; PRAGMA synchronous = FULL;"
		       "PRAGMA secure_delete = ON; PRAGMA cache_size = -8192;"
		       "PRAGMA journal_size_limit = 16777216",
		       err);
}

void db_close(struct db *db)
{
	forget_prepared(db);
	free(db->prepared.items);
	sqlite3_close(db->handle);
	*db = (struct db){0};
}

struct query db_query(struct db *db, const char *sql)
{
	struct query query = {.db = db};

	for (size_t i = 0; i < db->prepared.len && !query.temporary; i++) {
		const struct prepared *known = &db->prepared.items[i];

		if (known->sql != sql)
			continue;
		query.temporary = sqlite3_stmt_busy(known->statement);
		if (!query.temporary) {
			query.statement = known->statement;
			return query;
		}
	}
	unsigned waited_ms = 0;

	do
		query.result = sqlite3_prepare_v2(db->handle, sql, -1, &query.statement, NULL);
	while (wait_for_writer(query.result, &waited_ms));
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

void query_blob(struct query *query, struct slice bytes)
{
	if (query->result == SQLITE_OK)
		query->result = sqlite3_bind_blob64(query->statement, ++query->bound, bytes.ptr,
						    bytes.len, SQLITE_STATIC);
}

void query_text(struct query *query, const char *text)
{
	if (query->result == SQLITE_OK)
		query->result = sqlite3_bind_text(query->statement, ++query->bound, text, -1,
						  SQLITE_STATIC);
}

void query_null(struct query *query)
{
	query_blob(query, (struct slice){0});
}

bool query_row(struct query *query)
{
	unsigned waited_ms = 0;

	if (query->result != SQLITE_OK && query->result != SQLITE_ROW)
		return false;
	while (wait_for_writer(query->result = sqlite3_step(query->statement), &waited_ms))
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

bool query_run(struct query *query, struct err *err)
{
	query_row(query);
	return query_finish(query, err);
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

	if (!bytes)
		return column_is_null(query, column) ? (struct slice){0} : SLICE("");
	return slice_of(bytes, (size_t)sqlite3_column_bytes(query->statement, column));
}
