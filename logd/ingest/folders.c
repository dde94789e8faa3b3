#include "logd/ingest/folders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "schema/base/file.h"

#define FOLDER_DEPTH_MAX 64

static bool pass_over(const struct folder_walk *walk, const char *path, enum import_outcome outcome,
		      const char *cause)
{
	walk->pass_over(walk->context,
			&(struct import_file){.path = path, .outcome = outcome, .cause = cause});
	return true;
}

static bool walk_entry(const struct folder_walk *walk, const char *path, unsigned depth,
		       struct err *err);

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strverscmp((*a)->d_name, (*b)->d_name);
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* Files before folders, so that a transcript comes before its sub-agents'. */
static bool walk_folder(const struct folder_walk *walk, const char *path, unsigned depth,
			struct err *err)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, NULL, by_name);
	const char *slash = slice_ends(slice_str(path), SLICE("/")) ? "" : "/";
	bool ok = true;

	if (count <= 0)
		return pass_over(walk, path, IMPORT_FAILED, strerror(errno));
	for (int i = 0; ok && i < 2 * count; i++) {
		const char *name = entries[i % count]->d_name;
		char *child = mem_printf("%s%s%s", path, slash, name);

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
		    is_folder(child) == (i >= count))
			ok = walk_entry(walk, child, depth + 1, err);
		free(child);
	}
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return ok;
}

/* Why something found in a folder is left alone, or NULL. */
static const char *reason_to_skip(const char *path, unsigned depth)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return NULL;
	/* An agent could link to a file that it cannot read itself. */
	if (S_ISLNK(status.st_mode))
		return "a symbolic link; name it to import it";
	if (!S_ISDIR(status.st_mode))
		return S_ISREG(status.st_mode) ? NULL : "not a regular file";
	if (depth > FOLDER_DEPTH_MAX)
		return "too deep in folders";
	/* Opening our own database again would release SQLite's locks on it. */
	return store_exists(path) ? "a tracewax log" : NULL;
}

static bool is_own_file(const struct import *import, const char *path)
{
	char *absolute = file_absolute(path);
	char *dir = file_absolute(writer_store(import->writer)->dir);
	struct slice rest = slice_str(absolute);
	bool own =
		slice_skip(&rest, slice_str(dir)) &&
		(slice_starts(rest, SLICE("/" STORE_FILE)) || slice_starts(rest, SLICE("/keys/")));

	free(absolute);
	free(dir);
	return own;
}

static bool walk_entry(const struct folder_walk *walk, const char *path, unsigned depth,
		       struct err *err)
{
	const char *reason = depth ? reason_to_skip(path, depth) : NULL;

	if (reason)
		return pass_over(walk, path, IMPORT_SKIPPED, reason);
	if (is_own_file(walk->import, path))
		return pass_over(walk, path, depth ? IMPORT_SKIPPED : IMPORT_FAILED,
				 "a part of the log itself");
	if (is_folder(path))
		return walk_folder(walk, path, depth, err);
	return walk->file(walk->context, path, depth > 0, err);
}

bool folders_walk(const struct folder_walk *walk, const char *path, struct err *err)
{
	return walk_entry(walk, path, 0, err);
}

int folders_open(const char *path, bool in_folder)
{
	return open(path, O_RDONLY | O_CLOEXEC | (in_folder ? O_NOFOLLOW | O_NONBLOCK : 0));
}
