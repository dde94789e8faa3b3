/* Steps as text on the command line. */
#pragma once

#include "replay/render/step.h"
#include "replay/session/notes.h"
#include "tui/cli/output.h"

enum step_form {
	FORM_ROW,     /* one line */
	FORM_CONTENT, /* a heading, and all that it says */
	FORM_FULL,    /* and where it is from */
	FORM_JSON,
};

/* A few lines on the session as a whole. */
void print_session_heading(struct buf *out, const struct timeline *timeline);
/* On a terminal, steps and notes have their secrets masked unless this is called first. */
void print_secrets_too(void);
void print_step(struct buf *out, const struct timeline *timeline, const struct step *step,
		enum step_form form);
/* The notes on that step, or with 0 those on the session. */
void print_notes(struct buf *out, const struct session_notes *notes, size_t step);
/* Content goes behind a gutter, wrapped on a terminal, so that it cannot pose as a step. */
void print_page(struct buf *out, const struct page *page, size_t margin);
/* The same for a page whose secrets are not masked yet. Frees it. */
void print_page_masked(struct buf *out, struct page *page, size_t margin);
