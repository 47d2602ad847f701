/* The host as a board: standard input and output, and a clock in nanoseconds. */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>

#include "ko_board.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#else
#include <time.h>
#endif

void ko_board_start(void)
{
#ifdef _WIN32
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
#endif
}

uint32_t ko_board_ticks(void)
{
#ifdef _WIN32
    LARGE_INTEGER now, rate;
    QueryPerformanceCounter(&now);
    QueryPerformanceFrequency(&rate);
    return (uint32_t)(uint64_t)((double)now.QuadPart * 1e9 / (double)rate.QuadPart);
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint32_t)now.tv_sec * 1000000000u + (uint32_t)now.tv_nsec;
#endif
}

size_t ko_board_receive(uint8_t *bytes, size_t capacity)
{
    (void)capacity;
    if (fread(bytes, 1, 1, stdin) == 0) { /* the host has gone */
        exit(0);
    }
    return 1;
}

void ko_board_send(const uint8_t *bytes, size_t count)
{
    fwrite(bytes, 1, count, stdout);
    fflush(stdout);
}
