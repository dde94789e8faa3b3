/* Opening a database to write it, emptying its WAL, and the statements that writers run. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "logd/store/db_file.h"
#include "logd/store/layout.h"

/* SQLite's own default. */
#define CHECKPOINT_PAGES 1000
#define POLL_MS 10

static bool has_unshared_reader(sqlite3 *handle)
{
	struct flock probe = {.l_type = F_WRLCK};
	int folder = db_open_folder(sqlite3_db_filename(handle, "main"));

	if (folder < 0)
		return false;
	bool locked = fcntl(folder, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;

	close(folder);
	return locked;
}

/* Takes the place of SQLite's automatic checkpoint. */
static int after_commit(void *context, sqlite3 *handle, const char *name, int pages)
{
	(void)context;
	if (pages >= CHECKPOINT_PAGES && !has_unshared_reader(handle))
		sqlite3_wal_checkpoint(handle, name);
	return SQLITE_OK;
}

bool db_open_writing(const char *path, struct db *ret, struct err *err)
{
	/* SQLite would let all read a new file. Its WAL and journals take this one's mode. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 && errno != EEXIST)
		return err_errno(err, "cannot make %s", path);
	if (fd >= 0)
		close(fd);
	if (!db_open_guarded(path, "", SQLITE_OPEN_READWRITE, ret, err))
		return false;
	sqlite3_wal_hook(ret->handle, after_commit, NULL);
	/* Without a limit, a WAL that one slow reader made grow would keep its size. */
	return db_exec(ret,
		       "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
		       "PRAGMA cache_size = -4096; PRAGMA journal_size_limit = 16777216",
		       err);
}

bool db_empty_wal(struct db *db, int patience_ms)
{
	for (; has_unshared_reader(db->handle); patience_ms -= POLL_MS) {
		if (patience_ms <= 0)
			return false;
		usleep(POLL_MS * 1000);
	}
	sqlite3_busy_timeout(db->handle, patience_ms);
	int result = sqlite3_wal_checkpoint_v2(db->handle, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL,
					       NULL);

	sqlite3_busy_timeout(db->handle, DB_BUSY_WAIT_MS);
	return result == SQLITE_OK;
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

bool query_run(struct query *query, struct err *err)
{
	query_row(query);
	return query_finish(query, err);
}

bool layout_drop_others(struct db *db, const char *sql, struct err *err)
{
	struct map expected = {0};
	struct buf drops = {0};
	bool ok = layout_expected(sql, NULL, &expected, err);
	struct query query = db_query(db, layout_objects);

	while (ok && query_row(&query)) {
		static const char *const types[] = {"table", "index", "view", "trigger"};

		for (size_t i = 0; i < COUNT_OF(types); i++) {
			if (!slice_is(column_blob(&query, 1), types[i]) ||
			    map_find(&expected, column_blob(&query, 2)))
				continue;
			char *drop = sqlite3_mprintf("DROP %s IF EXISTS main.\"%w\";", types[i],
						     sqlite3_column_text(query.statement, 0));

			buf_add_str(&drops, drop);
			sqlite3_free(drop);
		}
	}
	ok = query_finish(&query, err) && ok && db_exec(db, buf_str(&drops), err);
	map_free(&expected);
	buf_free(&drops);
	return ok;
}
