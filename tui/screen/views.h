/* How each view is opened. One that cannot be says why in the message line. */
#pragma once

#include "replay/session/reference.h"
#include "tui/screen/ui.h"

void sessions_open(struct ui *ui);
bool timeline_open(struct ui *ui, struct reference at);
/* At the first step that the record makes. */
bool timeline_open_record(struct ui *ui, uint64_t session, uint64_t seq);
bool replay_open(struct ui *ui, struct reference at);
void chain_open(struct ui *ui);
/* The block that holds the record, with that one selected. */
void records_open(struct ui *ui, uint64_t seq);
void bytes_open(struct ui *ui, struct shown_record shown, bool hex);
void help_open(struct ui *ui);

/* words.c: what several views say in the same way. */

enum style proof_style(enum step_proof proof);
/* The name, but of a UUID only its first group. */
struct slice short_name(struct slice name);
/* A record's header, hashes and payload. */
void page_record(struct page *page, struct shown_record shown);
/* "3 of 41", for a status line. */
void draw_place(struct view *view, struct pen *pen, const char *noun);
