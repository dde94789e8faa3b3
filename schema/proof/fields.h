/*
 * The text form of the log's own records and files: lines of "NAME VALUE". In a value, '%' and
 * newline are written %25 and %0A, so that it can hold any bytes. A name may repeat, and readers
 * pass over names that they do not know.
 */
#pragma once

#include "schema/base/arena.h"
#include "schema/proof/hash.h"
#include "schema/proof/key.h"
#include "schema/proof/ranges.h"

void fields_put(struct buf *out, const char *name, struct slice value);
void fields_put_count(struct buf *out, const char *name, uint64_t count);
/* A hash is written in base64. */
void fields_put_hash(struct buf *out, const char *name, struct hash hash);
void fields_put_vkey(struct buf *out, const char *name, const struct vkey *key);
void fields_put_ranges(struct buf *out, const char *name, const struct ranges *ranges);

/* Take the next line; the value is still escaped. */
bool fields_next(struct slice *fields, struct slice *ret_name, struct slice *ret_value);
/* Take the next line of that name; the value is still escaped. */
bool fields_next_named(struct slice *fields, const char *name, struct slice *ret_value);
struct slice fields_unescape(struct slice value, struct arena *arena);

bool fields_have(struct slice fields, const char *name);
/* Each getter reads the first field of that name. A missing one gives a NULL pointer, or false. */
struct slice fields_raw(struct slice fields, const char *name); /* still escaped */
struct slice fields_get(struct slice fields, const char *name, struct arena *arena);
bool fields_get_count(struct slice fields, const char *name, uint64_t *ret);
bool fields_get_hash(struct slice fields, const char *name, struct hash *ret);
/* A signing key: a witness's key gives false. */
bool fields_get_vkey(struct slice fields, const char *name, struct vkey *ret);
