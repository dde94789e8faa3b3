#include "tui/screen/keys.h"

#include "tui/screen/terminal.h"

#define IN_STEPS (IN_TIMELINE | IN_REPLAY)

const struct binding bindings[] = {
	{ACTION_PLAY, IN_REPLAY, {' '}, "Play or pause", "play"},
	{ACTION_RIGHT, IN_REPLAY, {'l', PRESS_RIGHT}, "One step forward", "step"},
	{ACTION_LEFT, IN_REPLAY, {'h', PRESS_LEFT}, "One step back", "back"},
	{ACTION_FASTER, IN_REPLAY, {'>'}, "Double the speed", "faster"},
	{ACTION_SLOWER, IN_REPLAY, {'<'}, "Halve the speed", NULL},
	{ACTION_OPEN, IN_SESSIONS, {PRESS_ENTER}, "Open the session's timeline", "open"},
	{ACTION_OPEN, IN_STEPS, {PRESS_ENTER}, "Read the step on the whole screen", "read"},
	{ACTION_OPEN, IN_CHAIN, {PRESS_ENTER}, "List the block's records", "records"},
	{ACTION_OPEN, IN_RECORDS, {PRESS_ENTER}, "Go to the step in its session", "go to step"},
	{ACTION_REPLAY, IN_SESSIONS | IN_TIMELINE, {'R'}, "Replay from here", "replay"},
	{ACTION_SORT, IN_SESSIONS, {'s'}, "Sort by risk, time, size or name", "sort"},
	{ACTION_CHECK, IN_CHAIN, {'V'}, "Verify again", "verify again"},
	{ACTION_NEXT_ERROR,
	 IN_SESSIONS | IN_STEPS | IN_CHAIN,
	 {'e'},
	 "Next error, denial or break",
	 "error"},
	{ACTION_PREVIOUS_ERROR, IN_SESSIONS | IN_STEPS | IN_CHAIN, {'E'}, "The one before", NULL},
	{ACTION_PARTNER, IN_STEPS, {'p'}, "From a call to its result, and back", NULL},
	{ACTION_FOLD, IN_TIMELINE, {'z'}, "Fold or unfold the sub-agent", "fold"},
	{ACTION_FOLD_ALL, IN_TIMELINE, {'Z'}, "Fold or unfold them all", NULL},
	{ACTION_BOOKKEEPING, IN_STEPS, {'b'}, "Show or hide bookkeeping steps", NULL},
	{ACTION_RAW,
	 IN_STEPS | IN_RECORDS | IN_BYTES,
	 {'r'},
	 "The stored record, with its proof",
	 "raw"},
	{ACTION_HEX, IN_STEPS | IN_RECORDS | IN_BYTES, {'x'}, "Its exact bytes in hex", "hex"},
	{ACTION_FILTER,
	 IN_SESSIONS | IN_STEPS,
	 {'\\'},
	 "Filter, as in --tool Bash --from 2h",
	 "filter"},
	{ACTION_FOLLOW, IN_SESSIONS | IN_TIMELINE, {'F'}, "Follow the log as it grows", NULL},

	{ACTION_DOWN, IN_ALL, {'j', PRESS_DOWN}, "Down", NULL},
	{ACTION_UP, IN_ALL, {'k', PRESS_UP}, "Up", NULL},
	{ACTION_PAGE_DOWN, IN_ALL, {PRESS_PAGE_DOWN, ' '}, "Down a page", NULL},
	{ACTION_PAGE_UP, IN_ALL, {PRESS_PAGE_UP, '-'}, "Up a page", NULL},
	{ACTION_HALF_DOWN, IN_ALL, {PRESS_CTRL('D')}, "Down half a page", NULL},
	{ACTION_HALF_UP, IN_ALL, {PRESS_CTRL('U')}, "Up half a page", NULL},
	{ACTION_FIRST, IN_ALL, {'g', PRESS_HOME}, "To the start", NULL},
	{ACTION_LAST, IN_ALL, {'G', PRESS_END}, "To the end", NULL},
	{ACTION_FOCUS, IN_ALL, {PRESS_TAB}, "Move between the list and the detail", NULL},
	{ACTION_LIST_DOWN, IN_ALL, {'J'}, "Down the list, even from the detail", NULL},
	{ACTION_LIST_UP, IN_ALL, {'K'}, "Up the list, likewise", NULL},
	{ACTION_ZOOM, IN_ALL, {'O'}, "Give the pane the whole screen, or share it again", NULL},
	{ACTION_WRAP, IN_ALL, {'w'}, "Wrap long lines of the detail, or not", NULL},
	{ACTION_RIGHT, IN_ALL, {'l', PRESS_RIGHT}, "Scroll unwrapped lines right", NULL},
	{ACTION_LEFT, IN_ALL, {'h', PRESS_LEFT}, "And left", NULL},
	{ACTION_FIND, IN_ALL, {'/'}, "Find in this view; a capital makes case count", "find"},
	{ACTION_NEXT_HIT, IN_ALL, {'n'}, "Next hit", NULL},
	{ACTION_PREVIOUS_HIT, IN_ALL, {'N'}, "The one before", NULL},
	{ACTION_GO, IN_ALL, {':'}, "Go to a step, record, time, session or view", NULL},
	{ACTION_CHAIN, IN_ALL, {'c'}, "The chain: verification, blocks and checkpoints", "chain"},
	{ACTION_HELP, IN_ALL, {'?', PRESS_F1}, "Help", NULL},
	{ACTION_BACK, IN_ALL, {'q'}, "Back; from the first view, quit", NULL},
	{ACTION_CANCEL,
	 IN_ALL,
	 {PRESS_ESCAPE},
	 "Stop what is running, clear the hits, or go back",
	 NULL},
	{ACTION_QUIT, IN_ALL, {'Q', PRESS_CTRL('C')}, "Quit", NULL},
	{ACTION_SUSPEND, IN_ALL, {PRESS_CTRL('Z')}, "Suspend", NULL},
	{ACTION_REDRAW, IN_ALL, {PRESS_CTRL('L')}, "Draw the screen again", NULL},
	{0},
};

enum action keys_action(int key, enum scope scope)
{
	for (const struct binding *binding = bindings; binding->action; binding++)
		for (size_t i = 0; i < COUNT_OF(binding->keys); i++)
			if (binding->keys[i] == key && (binding->scopes & scope))
				return binding->action;
	return ACTION_NONE;
}

static void name_key(int key, struct buf *out)
{
	static const char *const names[PRESS_NONE] = {
		[' '] = "Space",	  [PRESS_TAB] = "Tab",
		[PRESS_ENTER] = "Enter",  [PRESS_ESCAPE] = "Esc",
		[PRESS_UP] = "Up",	  [PRESS_DOWN] = "Down",
		[PRESS_LEFT] = "Left",	  [PRESS_RIGHT] = "Right",
		[PRESS_PAGE_UP] = "PgUp", [PRESS_PAGE_DOWN] = "PgDn",
		[PRESS_HOME] = "Home",	  [PRESS_END] = "End",
		[PRESS_F1] = "F1",
	};

	if (names[key])
		buf_add_str(out, names[key]);
	else if (key < ' ')
		buf_printf(out, "Ctrl-%c", key + '@');
	else
		buf_add_byte(out, (uint8_t)key);
}

void keys_name(const struct binding *binding, size_t most, struct buf *out)
{
	for (size_t i = 0; i < MIN(most, COUNT_OF(binding->keys)) && binding->keys[i]; i++) {
		buf_add_str(out, i ? ", " : "");
		name_key(binding->keys[i], out);
	}
}

void keys_name_scopes(unsigned scopes, struct buf *out)
{
	static const char *const names[] = {"sessions", "timeline", "replay", "chain",
					    "records",	"raw, hex", "help"};
	size_t start = out->len;

	if (scopes == IN_ALL)
		buf_add_str(out, "all");
	for (size_t i = 0; scopes != IN_ALL && i < COUNT_OF(names); i++)
		if (scopes >> i & 1)
			buf_printf(out, "%s%s", out->len > start ? ", " : "", names[i]);
}

void keys_manual(struct buf *out)
{
	buf_add_str(out, "| Keys | Views | Does |\n|---|---|---|\n");
	for (const struct binding *binding = bindings; binding->action; binding++) {
		buf_add_str(out, "| `");
		keys_name(binding, SIZE_MAX, out);
		buf_add_str(out, "` | ");
		keys_name_scopes(binding->scopes, out);
		buf_printf(out, " | %s |\n", binding->help);
	}
}
