#include "schema/sql.h"

const char sql_index[] = {
#include "schema/index.sql.inc"
};
