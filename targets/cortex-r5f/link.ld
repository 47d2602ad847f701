/* The board has one memory. Its first part plays the flash. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x00400000, LENGTH = 4M
}
ko_stack_bytes = 256K;
INCLUDE sections.ld
