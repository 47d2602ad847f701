/* The secure addresses of the memories. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 4M
    RAM (rw) : ORIGIN = 0x38000000, LENGTH = 4M
}
ko_stack_bytes = 256K;
INCLUDE sections.ld
