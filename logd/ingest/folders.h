/* Finds the files under a path that may be logs. */
#pragma once

#include "logd/ingest/import.h"

struct folder_walk {
	const struct import *import;
	/* Failure ends the walk. */
	bool (*file)(void *context, const char *path, bool in_folder, struct err *err);
	void (*pass_over)(void *context, const struct import_file *file);
	void *context;
};

MUST_USE bool folders_walk(const struct folder_walk *walk, const char *path, struct err *err);
/* Opens what a walk found, but not through a link that has taken its place. Sets errno. */
int folders_open(const char *path, bool in_folder);
