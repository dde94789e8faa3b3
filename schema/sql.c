#include "schema/sql.h"

const char sql_log[] = {
#include "schema/log.sql.inc"
};

const char sql_index[] = {
#include "schema/index.sql.inc"
};
