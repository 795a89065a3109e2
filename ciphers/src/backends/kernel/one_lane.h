/* The lane operations of an adapter whose vector is a single block. */
#ifndef AESLAB_KERNEL_ONE_LANE_H
#define AESLAB_KERNEL_ONE_LANE_H

#define LANES ((size_t)1)

INLINE vec vec_load_part(const uint8_t *from, size_t lanes) {
    (void)lanes;
    return vec_load(from);
}

INLINE void vec_store_part(uint8_t *to, vec v, size_t lanes) {
    (void)lanes;
    vec_store(to, v);
}

INLINE vec vec_load_bytes(const uint8_t *from, size_t len) {
    return (vec)load_short(from, len);
}

INLINE void vec_store_bytes(uint8_t *to, vec v, size_t len) {
    store_short(to, (two_words)v, len);
}

INLINE vec vec_broadcast(const uint8_t *from) {
    return vec_load(from);
}

INLINE vec vec_gather(const uint8_t *const *from, size_t offset) {
    return vec_load(from[0] + offset);
}

INLINE void vec_scatter(uint8_t *const *to, size_t offset, vec v) {
    vec_store(to[0] + offset, v);
}

INLINE vec vec_prepend(vec before, vec v) {
    (void)v;
    return before;
}

INLINE vec vec_sum_lanes(vec v) {
    return v;
}

#endif
