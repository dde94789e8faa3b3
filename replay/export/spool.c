#include "replay/export/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "schema/base/file.h"

#define CHUNK (256 * KIB)

static bool is_stdout(const char *path)
{
	return strcmp(path, "-") == 0;
}

/* A pipe or a device is written to, and never replaced. */
static bool is_stream(const char *path)
{
	struct stat status;

	return is_stdout(path) || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static int open_nameless(const char *folder)
{
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd;
	char *name = mem_printf("%s/.tracewax-XXXXXX", folder);

	fd = mkostemp(name, O_CLOEXEC);
	if (fd >= 0)
		unlink(name);
	free(name);
	return fd;
}

bool spool_open(struct spool *spool, const char *path, struct err *err)
{
	const char *scratch = getenv("TMPDIR");
	struct stat status;

	if (!is_stdout(path) && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return err_set(err, ERR_USAGE, "%s is a folder; name a file", path);
	if (!scratch || !*scratch)
		scratch = P_tmpdir;
	char *target = file_absolute(path);
	const char *folder = is_stream(path) ? scratch : dirname(target);

	spool->path = path;
	spool->fd = open_nameless(folder);
	spool->open = spool->fd >= 0 || err_errno(err, "cannot write in %s", folder);
	hasher_start(&spool->hasher);
	free(target);
	return spool->open;
}

static void flush(struct spool *spool)
{
	hasher_add(&spool->hasher, buf_slice(&spool->out));
	if (!spool->error && !file_write_all(spool->fd, buf_slice(&spool->out)))
		spool->error = errno;
	spool->size += spool->out.len;
	spool->out.len = 0;
}

static bool sound(const struct spool *spool, struct err *err)
{
	errno = spool->error;
	return !spool->error || err_errno(err, "cannot write the export");
}

bool spool_drain(struct spool *spool, struct err *err)
{
	if (spool->out.len >= CHUNK)
		flush(spool);
	return sound(spool, err);
}

struct hash spool_digest(struct spool *spool)
{
	flush(spool);
	struct hasher so_far = spool->hasher;

	return hasher_finish(&so_far);
}

/* Append the chunk at `offset` to `out`. Sets errno. */
static bool read_chunk(const struct spool *spool, uint64_t offset, struct buf *out)
{
	size_t size = MIN(spool->size - offset, CHUNK);

	errno = EIO;
	if (pread(spool->fd, buf_reserve(out, size), size, (off_t)offset) != (ssize_t)size)
		return false;
	out->len += size;
	return true;
}

bool spool_append(struct spool *spool, struct spool *part, struct err *err)
{
	flush(part);
	for (uint64_t at = 0; !part->error && at < part->size; at += CHUNK) {
		if (!read_chunk(part, at, &spool->out))
			part->error = errno;
		flush(spool);
	}
	return sound(part, err) && sound(spool, err);
}

bool spool_sync(struct spool *spool, struct err *err)
{
	flush(spool);
	if (!spool->error && fsync(spool->fd) != 0)
		spool->error = errno;
	return sound(spool, err);
}

static bool copy_to(struct spool *spool, int fd)
{
	bool ok = fd >= 0;

	for (uint64_t at = 0; ok && at < spool->size; at += CHUNK) {
		ok = read_chunk(spool, at, &spool->out) &&
		     file_write_all(fd, buf_slice(&spool->out));
		spool->out.len = 0;
	}
	return ok;
}

static bool copy_to_path(struct spool *spool, const char *path, int flags)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
	bool ok = copy_to(spool, fd) && (!(flags & O_CREAT) || fsync(fd) == 0);
	int error = errno;

	if (fd >= 0)
		close(fd);
	errno = error;
	return ok;
}

bool spool_publish(struct spool *spool, struct err *err)
{
	const char *path = spool->path;
	if (!spool_sync(spool, err))
		return false;
	if (is_stream(path))
		return (is_stdout(path) ? copy_to(spool, STDOUT_FILENO)
					: copy_to_path(spool, path, 0)) ||
		       err_errno(err, "cannot write %s", path);
	char *target = file_absolute(path);
	char *draft = mem_printf("%s.%016" PRIx64, target, (uint64_t)getpid());
	char *self = mem_printf("/proc/self/fd/%d", spool->fd);
	/* Not every file system can give a nameless file a name. */
	bool ok = ((linkat(AT_FDCWD, self, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0 ||
		    copy_to_path(spool, draft, O_CREAT | O_EXCL)) &&
		   rename(draft, target) == 0) ||
		  err_errno(err, "cannot write %s", path);

	if (!ok)
		unlink(draft);
	ok = ok && file_sync_parent(target, err);
	free(self);
	free(draft);
	free(target);
	return ok;
}

void spool_close(struct spool *spool)
{
	if (spool->open)
		close(spool->fd);
	buf_free(&spool->out);
	*spool = (struct spool){0};
}
