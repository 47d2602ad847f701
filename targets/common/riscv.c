/* Reset of a RISC-V hart in machine mode. A trap comes here too, and the host notices the reset. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".balign 4\n"
        ".global ko_reset\n"
        "ko_reset:\n"
        "    la t0, ko_reset\n"
        "    csrw mtvec, t0\n"
        "    li t0, 0x2000\n" /* mstatus.FS: the FPU is on */
        "    csrs mstatus, t0\n"
        "    csrw fcsr, zero\n"
        "    la sp, ko_stack_top\n"
        "    j ko_start\n"
        ".popsection\n");
