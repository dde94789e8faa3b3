#include "logd/store/layout.h"

/* SQLite makes those two by itself. Neither changes an answer, and one cannot be dropped. */
const char layout_objects[] =
	"SELECT name, type, type || ' ' || name || ' ' || tbl_name || ' ' || sql "
	"FROM main.sqlite_schema WHERE sql NOT IN ('CREATE TABLE sqlite_stat1(tbl,idx,stat)', "
	"'CREATE TABLE sqlite_sequence(name,seq)') ORDER BY type = 'table'";

bool layout_expected(const char *sql, const char *more_sql, struct map *out, struct err *err)
{
	struct db model = {0};
	bool ok = (sqlite3_open(":memory:", &model.handle) == SQLITE_OK ||
		   err_set(err, ERR_SYSTEM, "out of memory")) &&
		  db_exec(&model, sql, err) && (!more_sql || db_exec(&model, more_sql, err));

	if (ok) {
		struct query query = db_query(&model, layout_objects);

		while (query_row(&query))
			map_put(out, column_blob(&query, 2));
		ok = query_finish(&query, err);
	}
	db_close(&model);
	return ok;
}

bool layout_check(struct db *db, const char *sql, const char *more_sql, struct err *err)
{
	struct map expected = {0};
	bool ok = layout_expected(sql, more_sql, &expected, err);
	struct query query = db_query(db, layout_objects);
	size_t found = 0;

	while (ok && query_row(&query)) {
		struct slice type = column_blob(&query, 1);
		uint64_t *seen = map_find(&expected, column_blob(&query, 2));

		if (seen)
			found += (*seen)++ == 0;
		else if (more_sql || (!slice_is(type, "table") && !slice_is(type, "index")))
			ok = err_set(err, ERR_DAMAGED,
				     "the database's %.*s \"%.*s\" was added or changed",
				     SLICE_FMT(type), SLICE_FMT(column_blob(&query, 0)));
	}
	ok = query_finish(&query, err) && ok &&
	     (found == expected.len ||
	      err_set(err, ERR_DAMAGED, "a table or index of the database was removed or changed"));
	map_free(&expected);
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
