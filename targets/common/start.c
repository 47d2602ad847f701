#include "ko_board.h"

extern uint32_t ko_data_image[], ko_data_start[], ko_data_end[], ko_bss_start[], ko_bss_end[]; /* sections.ld */

int main(void);

void ko_start(void)
{
    const uint32_t *source = ko_data_image;
    /* cppcheck-suppress comparePointers ; the two ends of one linker section */
    for (uint32_t *word = ko_data_start; word < ko_data_end; word++) {
        *word = *source++;
    }
    /* cppcheck-suppress comparePointers ; the two ends of one linker section */
    for (uint32_t *word = ko_bss_start; word < ko_bss_end; word++) {
        *word = 0;
    }
    main();
}
