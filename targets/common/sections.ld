/* A target's link.ld defines the regions FLASH and RAM and the number ko_stack_bytes, and includes this file. */
ENTRY(ko_reset)

SECTIONS
{
    .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.* .srodata .srodata.*) } > FLASH
    .note.gnu.build-id : { *(.note.gnu.build-id) } > FLASH /* a Linux toolchain would put it before the vectors */
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* First in RAM, so that an overflow runs out of the memory and not into the observer. */
    .stack (NOLOAD) : ALIGN(16) { ko_stack_limit = .; . += ko_stack_bytes; ko_stack_top = .; } > RAM

    .data : ALIGN(8) { ko_data_start = .; *(.data .data.* .sdata .sdata.*) . = ALIGN(4); ko_data_end = .; } > RAM AT > FLASH
    ko_data_image = LOADADDR(.data);
    .bss (NOLOAD) : { ko_bss_start = .; *(.bss .bss.* .sbss .sbss.* COMMON) . = ALIGN(4); ko_bss_end = .; } > RAM AT > RAM
}
