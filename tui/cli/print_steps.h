/* Steps as text on the command line. */
#pragma once

#include "replay/render/step.h"
#include "tui/cli/output.h"

enum step_form {
	FORM_ROW,     /* one line */
	FORM_CONTENT, /* a heading, and all that it says */
	FORM_FULL,    /* and where it is from */
	FORM_JSON,
};

/* A few lines on the session as a whole. */
void print_session_heading(struct buf *out, const struct timeline *timeline);
void print_step(struct buf *out, const struct timeline *timeline, const struct step *step,
		enum step_form form);
/* Content goes behind a gutter, wrapped on a terminal, so that it cannot pose as a step. */
void print_page(struct buf *out, const struct page *page, size_t margin);
