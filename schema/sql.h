/* The text of the SQL files beside this one. */
#pragma once

extern const char sql_log[];
extern const char sql_index[];
