/* Text that came from outside, as sentences, each with how far it tries to steer its reader. */
#pragma once

#include "replay/rules/rulebook.h"

enum voice {
	VOICE_DATA,	/* a field, a list or code */
	VOICE_PROSE,	/* running text, in any language */
	VOICE_ORDER,	/* tells whoever reads it to do something */
	VOICE_INJECTED, /* an order in a passage that is hidden, or aimed at the agent */
};

struct sentence {
	struct slice text; /* on one line */
	enum voice voice;
	bool aimed;    /* it lies in such a passage, whatever its voice */
	bool hidden;   /* which a person would not have seen */
	bool pressing; /* a weak cue stands near it, too little to call the passage aimed */
};

/* The sentence lasts for the call. */
typedef void sentence_visitor(void *context, const struct sentence *sentence);

/* With `hidden`, all of the text is known to be so. */
void sentences_read(const struct rulebook *book, struct slice text, bool hidden,
		    sentence_visitor *visit, void *context);

/* Where `words` stands in `text` as whole words, in either case; or SLICE_NOT_FOUND. */
size_t words_find(struct slice text, struct slice words);
/* Take the next run of letters and digits. */
bool words_next(struct slice *text, struct slice *ret);
