#include "schema/sql.h"

const char sql_log[] = {
#include "schema/log.sql.inc"
};
