/* One block in an XMM register. */
#ifndef AESLAB_X86_VEC128_H
#define AESLAB_X86_VEC128_H

#include "backend.h"

#include <immintrin.h>

typedef __m128i vec;
#define WHOLE(name) _mm_##name##_si128
#define LANEWISE(name) _mm_##name
#define CRYPTO(name) _mm_##name##_si128
#include "lanewise.h"

#include "backends/kernel/one_lane.h"

#endif
