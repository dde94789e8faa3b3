/* Reads executions out of n8n's SQLite database, which may be live and is not trusted. */
#pragma once

#include "schema/base/err.h"
#include "schema/base/slice.h"

/* Gets one execution, as a record of the format "n8n". Failing stops the reading. */
typedef bool n8n_execution_fn(void *context, struct slice execution, struct err *err);

/*
 * Give every execution to `take`, oldest first. Creates and changes no file. Its own failures are
 * ERR_INPUT: the database is not n8n's (nothing was given), or it is damaged or too large.
 */
MUST_USE bool n8n_database_read(const char *path, n8n_execution_fn *take, void *context,
				struct err *err);
