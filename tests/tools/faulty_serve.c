/*
 * `tracewax serve` on a SQLite VFS whose disk is as bad as a disk may be.
 *
 *   faulty_serve (power | error | full) N [OPTIONS OF SERVE]
 *
 * The Nth write, truncation or sync cuts the power, or fails in that way. Every run ends in a power
 * cut too. A cut drops all writes that were not synced, or for an even N a random half of them.
 */
#include <sodium.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#include "schema/base/file.h"
#include "tui/cli/commands.h"
#include "tui/cli/output.h"

struct change {
	size_t offset;
	struct buf bytes;
};

struct disk_file {
	char *path;
	struct buf synced;
	LIST(struct change) unsynced;
	sqlite3_io_methods methods; /* ours: a handle's pointer to them leads here */
};

static struct disk_file files[2]; /* the database and its WAL */
static sqlite3_vfs *real_vfs;
static const sqlite3_io_methods *real_methods[2];
static const char *mode;
static uint64_t fault_at, operations;

static size_t place_of(const sqlite3_file *handle)
{
	return handle->pMethods == &files[1].methods;
}

static void apply(struct buf *image, const struct change *change)
{
	while (image->len < change->offset + change->bytes.len)
		buf_add_byte(image, 0);
	memcpy(image->ptr + change->offset, change->bytes.ptr, change->bytes.len);
}

static void cut_power(int status)
{
	uint64_t random = fault_at;

	for (struct disk_file *file = files; file < files + COUNT_OF(files); file++) {
		FILE *out = file->path ? fopen(file->path, "wb") : NULL;

		for (size_t i = 0; fault_at % 2 == 0 && i < file->unsynced.len; i++) {
			random = random * UINT64_C(6364136223846793005) + 1;
			if (random >> 63)
				apply(&file->synced, &file->unsynced.items[i]);
		}
		if (out &&
		    (!file_write_all(fileno(out), buf_slice(&file->synced)) || fclose(out) != 0))
			abort();
	}
	_exit(status);
}

static bool is_fault(void)
{
	if (++operations != fault_at)
		return false;
	say("fault injected");
	if (strcmp(mode, "power") == 0)
		cut_power(STATUS_TROUBLE);
	return true;
}

static void take_as_synced(sqlite3_file *handle)
{
	struct disk_file *file = &files[place_of(handle)];
	sqlite3_int64 size = 0;

	handle->pMethods->xFileSize(handle, &size);
	buf_reserve(&file->synced, (size_t)size);
	file->synced.len = (size_t)size;
	/* SQLite's own VFS reads less than 128 KiB at once. */
	for (size_t at = 0; at < file->synced.len; at += 64 * KIB)
		handle->pMethods->xRead(handle, file->synced.ptr + at,
					(int)MIN(64 * KIB, file->synced.len - at),
					(sqlite3_int64)at);
	while (file->unsynced.len)
		buf_free(&file->unsynced.items[--file->unsynced.len].bytes);
}

static int on_write(sqlite3_file *handle, const void *bytes, int len, sqlite3_int64 offset)
{
	if (is_fault())
		return strcmp(mode, "full") == 0 ? SQLITE_FULL : SQLITE_IOERR_WRITE;
	struct change *change = LIST_PUSH(&files[place_of(handle)].unsynced);

	change->offset = (size_t)offset;
	buf_add(&change->bytes, slice_of(bytes, (size_t)len));
	return real_methods[place_of(handle)]->xWrite(handle, bytes, len, offset);
}

static int on_truncate(sqlite3_file *handle, sqlite3_int64 size)
{
	return is_fault() ? SQLITE_IOERR_TRUNCATE
			  : real_methods[place_of(handle)]->xTruncate(handle, size);
}

static int on_sync(sqlite3_file *handle, int flags)
{
	(void)flags;
	if (is_fault())
		return SQLITE_IOERR_FSYNC;
	take_as_synced(handle);
	return SQLITE_OK;
}

static int on_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *handle, int flags,
		   int *ret_flags)
{
	int result = real_vfs->xOpen(real_vfs, path, handle, flags, ret_flags);
	size_t place = (flags & SQLITE_OPEN_WAL) != 0;
	struct disk_file *file = &files[place];

	(void)vfs;
	if (result != SQLITE_OK || !path || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
		return result;
	real_methods[place] = handle->pMethods;
	file->methods = *handle->pMethods;
	file->methods.xWrite = on_write;
	file->methods.xTruncate = on_truncate;
	file->methods.xSync = on_sync;
	handle->pMethods = &file->methods;
	if (!file->path) {
		file->path = mem_printf("%s", path);
		take_as_synced(handle);
	}
	return SQLITE_OK;
}

int main(int argc, char **argv)
{
	static sqlite3_vfs vfs;

	if (argc < 3 || !slice_to_u64(slice_str(argv[2]), &fault_at) || sodium_init() < 0)
		return STATUS_TROUBLE;
	mode = argv[1];
	real_vfs = sqlite3_vfs_find(NULL);
	vfs = *real_vfs;
	vfs.zName = "faulty";
	vfs.xOpen = on_open;
	sqlite3_vfs_register(&vfs, 1);
	cut_power(command_run(&command_serve, argc - 2, argv + 2));
}
