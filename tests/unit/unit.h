/* What every unit test needs. A program runs all its cases, or those that its argument names. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <sodium.h>

#include "schema/base/text.h"

/* Ends the case with the message if a call that fills in `err` fails. */
#define assert_ok(call) \
	do { \
		if (!(call)) { \
			fail_msg("%s", err.text); \
			__builtin_unreachable(); \
		} \
	} while (0)

#define assert_slice(slice, text) \
	do { \
		if (!slice_equal((slice), SLICE(text))) \
			fail_msg("got \"%.*s\", not \"%s\"", SLICE_FMT(slice), text); \
	} while (0)

#define CASE(name) static void name(__attribute__((unused)) void **state)

#define RUN_CASES(...) \
	int main(int argc, char **argv) \
	{ \
		const struct CMUnitTest cases[] = {__VA_ARGS__}; \
\
		text_init(false); \
		if (argc > 1) \
			cmocka_set_test_filter(argv[1]); \
		return sodium_init() < 0 || cmocka_run_group_tests(cases, NULL, NULL); \
	}

/* A seeded generator, so that a failure can be repeated. */
static inline uint64_t next_random(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return *seed >> 24;
}
