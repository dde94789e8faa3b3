/* A private key under a passphrase: Argon2id, then XSalsa20-Poly1305. */
#pragma once

#include "schema/proof/key.h"

bool locked_key_is(struct slice text);
MUST_USE bool locked_key_seal(const struct signer *signer, struct slice passphrase, struct buf *out,
			      struct err *err);
MUST_USE bool locked_key_open(struct slice text, struct slice passphrase, struct signer **ret,
			      struct err *err);
