/* Compares the database's tables with those that it should have. */
#pragma once

#include "logd/store/db.h"
#include "schema/base/map.h"

/* A query for the name, type and definition of each table, index, view and trigger. */
extern const char layout_objects[];
/* The definitions of what the statements create, each with the value 0. */
MUST_USE bool layout_expected(const char *sql, const char *more_sql, struct map *out,
			      struct err *err);
/*
 * ERR_DAMAGED, naming the object, if anything that `sql` creates is missing or different, or if
 * there is any view or trigger. With `more_sql`, nothing else than the two create may exist.
 */
MUST_USE bool layout_check(struct db *db, const char *sql, const char *more_sql, struct err *err);
/* Whether the rows of the log's five tables keep their columns' types. SQLite reads any. */
MUST_USE bool layout_check_values(struct db *db, struct err *err);
/* Drop every table, index, view and trigger that `sql` does not create. */
MUST_USE bool layout_drop_others(struct db *db, const char *sql, struct err *err);
