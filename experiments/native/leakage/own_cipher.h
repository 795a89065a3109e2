/* Our own AES as an engine. Its key is expanded once, by the first start(). */
#ifndef LEAKAGE_OWN_CIPHER_H
#define LEAKAGE_OWN_CIPHER_H

#include "../cipherhost/engine.h"

/* From --backend, --mode, --rounds, --planted-leak and the sizes. */
engine own_engine(const options *given);

#endif
