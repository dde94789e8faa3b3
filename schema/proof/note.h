/* C2SP signed notes, checkpoints and cosignatures. */
#pragma once

#include "schema/proof/hash.h"
#include "schema/proof/key.h"

#define NOTE_SIGNATURES_MAX 100
#define NOTE_DASH "\xe2\x80\x94 "
#define NOTE_TIME_SIZE ((size_t)8)
#define NOTE_SIZE_MAX (256 * KIB)

/* A signed note. Its slices point into the parsed bytes. */
struct note {
	struct slice text;	 /* what is signed, with its last newline */
	struct slice signatures; /* whole lines */
};

enum note_verdict {
	NOTE_UNSIGNED, /* no line names this key */
	NOTE_SIGNED,
	NOTE_FORGED, /* a line names this key and is wrong */
};

/* Split a note. Checks its form, and no signature. */
MUST_USE bool note_parse(struct slice bytes, struct note *ret, struct err *err);
/* If a cosigning key signed it, `*ret_seconds` gets the time; it may be NULL. */
enum note_verdict note_check(const struct note *note, const struct vkey *key,
			     uint64_t *ret_seconds);
/* Append the bytes that a key of that type signs for a note's text. */
void note_add_message(struct buf *out, struct slice text, enum key_type type, uint64_t seconds);
/* Append one signature line. `seconds` counts only for a cosigning key. */
void note_add_signature(struct buf *out, struct slice text, const struct signer *signer,
			uint64_t seconds);

/* Add to the whole note in `out` the signature lines that it lacks, if `note` has the same text. */
void note_merge(struct buf *out, const struct note *note);

struct checkpoint {
	struct note note;
	struct slice origin;
	uint64_t size;
	struct hash root;
};

/* Checks no signature. If the signature lines are malformed, `ret` has a text and no origin. */
MUST_USE bool checkpoint_parse(struct slice bytes, struct checkpoint *ret, struct err *err);
/* Replace `out` with a checkpoint that each of `signers` has signed. */
void checkpoint_sign(struct buf *out, struct slice origin, uint64_t size, struct hash root,
		     const struct signer *const *signers, size_t count);
/* Whether the checkpoint is of the log that `identity` names, and signed by that key. */
bool checkpoint_is_from(const struct checkpoint *checkpoint, const struct vkey *identity);
