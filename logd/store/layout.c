#include "logd/store/layout.h"

/* SQLite makes those two by itself. Neither changes an answer, and one cannot be dropped. */
const char layout_objects[] =
	"SELECT name, type, type || ' ' || name || ' ' || tbl_name || ' ' || sql "
	"FROM main.sqlite_schema WHERE sql NOT IN ('CREATE TABLE sqlite_stat1(tbl,idx,stat)', "
	"'CREATE TABLE sqlite_sequence(name,seq)') ORDER BY type = 'table'";

bool layout_open_model(const char *sql, const char *more_sql, struct db *ret, struct err *err)
{
	return (sqlite3_open(":memory:", &ret->handle) == SQLITE_OK ||
		err_set(err, ERR_SYSTEM, "out of memory")) &&
	       db_exec(ret, sql, err) && (!more_sql || db_exec(ret, more_sql, err));
}

bool layout_has(struct db *db, struct slice definition)
{
	struct query query = db_query(db, layout_objects);
	bool found = false;
	struct err ignored;

	while (!found && query_row(&query))
		found = slice_equal(column_blob(&query, 2), definition);
	return query_finish(&query, &ignored) && found;
}

bool layout_check(struct db *db, const char *sql, const char *more_sql, struct err *err)
{
	struct db model = {0};
	bool ok = layout_open_model(sql, more_sql, &model, err);
	struct query found = db_query(db, layout_objects),
		     wanted = db_query(&model, layout_objects);

	while (ok && query_row(&found)) {
		struct slice type = column_blob(&found, 1), name = column_blob(&found, 0);

		ok = (!more_sql && slice_is_any(type, WORDS("table", "index"))) ||
		     layout_has(&model, column_blob(&found, 2)) ||
		     err_set(err, ERR_DAMAGED, "the database's %.*s \"%.*s\" was added or changed",
			     SLICE_FMT(type), SLICE_FMT(name));
	}
	ok = query_finish(&found, err) && ok;
	while (ok && query_row(&wanted))
		ok = layout_has(db, column_blob(&wanted, 2)) ||
		     err_set(err, ERR_DAMAGED,
			     "a table or index of the database was removed or changed");
	ok = query_finish(&wanted, err) && ok;
	db_close(&model);
	return ok;
}

bool layout_check_values(struct db *db, struct err *err)
{
	uint64_t wrong = 0;

	return db_run(db,
		      "SELECT 1 FROM head WHERE id != 1 OR typeof(checkpoint) != 'blob' "
		      "OR typeof(prev) NOT IN ('blob', 'null') "
		      "OR typeof(seed) NOT IN ('blob', 'null') "
		      "UNION ALL SELECT 1 FROM tail "
		      "WHERE typeof(count) || typeof(body) != 'integerblob' "
		      "UNION ALL SELECT 1 FROM blocks WHERE typeof(seed) NOT IN ('blob', 'null') "
		      "OR typeof(count) || typeof(size) != 'integerinteger' OR typeof(prev) || "
		      "typeof(frontier) || typeof(checkpoint) || typeof(body) != 'blobblobblobblob' "
		      "UNION ALL SELECT 1 FROM nodes "
		      "WHERE typeof(first) || typeof(level) || typeof(hash) != 'integerintegerblob' "
		      "UNION ALL SELECT 1 FROM attestations WHERE typeof(kind) || typeof(size) || "
		      "typeof(name) || typeof(body) != 'textintegerblobblob'",
		      &wrong, err) &&
	       (!wrong || err_set(err, ERR_DAMAGED, "a row holds what its table does not allow"));
}
