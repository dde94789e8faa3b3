/* Every file NAME.c in tui/commands defines `command_NAME`, and the build lists them here. */
#pragma once

#include "tui/cli/command.h"

#define ENTRY(name) extern const struct command command_##name;
#include "tui/commands.list"
#undef ENTRY

/* NULL ends the list. */
extern const struct command *const commands[];
