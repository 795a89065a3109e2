/* AES-NI and PCLMULQDQ in the AVX encoding. */
#include "vec128.h"

#define EXPORT(name) aeslab_aesni_avx_##name
#include "backends/kernel/kernel.h"
