/* Opening a database's file as untrusted, without changing anything on disk. */
#include "logd/store/db_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "schema/base/file.h"
#include "schema/proof/block.h"

int db_open_folder(const char *path)
{
	char *parent = file_parent(path);
	int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	free(parent);
	return folder;
}

/* Nobody can hold a write lock on a folder, so this never waits. */
void db_lock_folder(int folder, short type)
{
	if (folder >= 0)
		fcntl(folder, F_OFD_SETLK, &(struct flock){.l_type = type});
}

struct stat db_file_status(const char *path, const char *ending)
{
	char *file = mem_printf("%s%s", path, ending);
	struct stat status;

	if (stat(file, &status) != 0)
		status = (struct stat){0};
	free(file);
	return status;
}

static void unshared_free(struct unshared *unshared)
{
	if (!unshared)
		return;
	if (unshared->folder >= 0)
		close(unshared->folder);
	free(unshared->path);
	free(unshared);
}

bool db_open_guarded(const char *path, const char *options, int flags, struct db *db,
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
	return db_exec(db, "PRAGMA cell_size_check = ON; PRAGMA mmap_size = 0", err);
}

/*
 * A reader may create no file, and SQLite has one way to read each state of them
 * (sqlite.org/wal.html, "Read-Only Databases" and "Use of WAL Without Shared-Memory"):
 * - with the -wal and -shm files, through both, as any connection does;
 * - with commits in the WAL and no -shm file, in exclusive mode, which keeps the index in memory;
 * - with no commit in the WAL, as an immutable file, since the database is then whole.
 * A crash can leave a WAL with a header and no frame, on which the first way fails with "locking
 * protocol".
 */
bool db_open_reading(const char *path, struct db *ret, struct err *err)
{
	struct unshared *files = mem_zeroed(1, sizeof(*files));

	files->path = file_absolute(path);
	files->folder = db_open_folder(files->path);
	/* Before looking, so that no writer gets in between. */
	db_lock_folder(files->folder, F_RDLCK);
	files->database = db_file_status(files->path, "");
	files->wal = db_file_status(files->path, "-wal");
	files->shm = db_file_status(files->path, "-shm");
	if (files->wal.st_mode && files->shm.st_mode && files->wal.st_size != DB_WAL_HEADER_SIZE) {
		unshared_free(files);
		return db_open_guarded(path, "readonly_shm=1", SQLITE_OPEN_READONLY, ret, err);
	}
	/* Exclusive mode would otherwise ask for a write lock; unix-none takes no lock. */
	bool has_frames = files->wal.st_size > DB_WAL_HEADER_SIZE;
	bool ok = db_open_guarded(path, has_frames ? "vfs=unix-none" : "immutable=1",
				  SQLITE_OPEN_READONLY, ret, err) &&
		  (!has_frames || db_exec(ret, "PRAGMA main.locking_mode = EXCLUSIVE", err));

	ret->unshared = files;
	return ok;
}

void db_close(struct db *db)
{
	db_forget_statements(db);
	free(db->prepared.items);
	sqlite3_close(db->handle);
	unshared_free(db->unshared);
	*db = (struct db){0};
}
