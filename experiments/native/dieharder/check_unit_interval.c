#include "unit_interval.h"

#include <inttypes.h>
#include <stdio.h>

int main(void) {
    uint32_t word = 0;
    do {
        if (unit_interval(word) != word / (double)UINT32_MAX) {
            printf("unit_interval(%" PRIu32 ") differs from the quotient\n", word);
            return 1;
        }
    } while (++word != 0);
    puts("unit_interval equals the quotient for every word");
    return 0;
}
