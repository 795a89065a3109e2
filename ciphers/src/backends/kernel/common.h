/* Sizes and small helpers for all parts of the kernel. */
#ifndef AESLAB_KERNEL_COMMON_H
#define AESLAB_KERNEL_COMMON_H

/* Two AES units with a latency of four cycles need eight vectors in flight. */
#define VECTORS ((size_t)8)
#define BATCH (VECTORS * LANES)
#define VEC_BYTES (LANES * BLOCK)

/* `count` is a constant after inlining, so that the vectors stay in registers. */
#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)

INLINE vec vec_reverse(vec v) {
    static const uint8_t order[BLOCK] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    return vec_shuffle(v, vec_broadcast(order));
}

#endif
