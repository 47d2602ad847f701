/* Reset of a Cortex-R with an FPU. Every exception comes here too, and the host notices the reset. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".arm\n"
        ".global ko_reset\n"
        "ko_reset:\n"
        "    .rept 8\n"
        "    b 1f\n"
        "    .endr\n"
        "1:  mov r0, #0xF00000\n" /* CPACR: full access to the FPU */
        "    mcr p15, 0, r0, c1, c0, 2\n"
        "    isb\n"
        "    mov r0, #0x40000000\n" /* FPEXC: the FPU is on */
        "    vmsr fpexc, r0\n"
        "    mov r0, #0\n"
        "    vmsr fpscr, r0\n"
        "    ldr sp, =ko_stack_top\n"
        "    ldr pc, =ko_start\n"
        ".ltorg\n"
        ".thumb\n"
        ".popsection\n");
