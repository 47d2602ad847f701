/* An STM32F405 at 168 MHz from its internal oscillator, so that any board will do, whatever its crystal.
 * The transport is USART1, with TX on PA9 and RX on PA10. The counter is the DWT's, in cycles. */
#include <stdbool.h>

#include "ko_board.h"

#define RCC_CR KO_REGISTER(0x40023800u)
#define RCC_PLLCFGR KO_REGISTER(0x40023804u)
#define RCC_CFGR KO_REGISTER(0x40023808u)
#define RCC_AHB1ENR KO_REGISTER(0x40023830u)
#define RCC_APB2ENR KO_REGISTER(0x40023844u)
#define FLASH_ACR KO_REGISTER(0x40023C00u)
#define GPIOA_MODER KO_REGISTER(0x40020000u)
#define GPIOA_PUPDR KO_REGISTER(0x4002000Cu)
#define GPIOA_AFRH KO_REGISTER(0x40020024u)
#define USART1_SR KO_REGISTER(0x40011000u)
#define USART1_DR KO_REGISTER(0x40011004u)
#define USART1_BRR KO_REGISTER(0x40011008u)
#define USART1_CR1 KO_REGISTER(0x4001100Cu)
#define DEMCR KO_REGISTER(0xE000EDFCu)
#define DWT_CTRL KO_REGISTER(0xE0001000u)
#define DWT_CYCCNT KO_REGISTER(0xE0001004u)

enum {
    PLL_ON = 1 << 24,
    PLL_READY = 1 << 25,
    PLL_FIELDS = 0x0F437FFF,
    PLL_168_MHZ = 8 | (168 << 6) | (7 << 24), /* 16 MHz / M * N / P, with M = 8, N = 168, P = 2 and Q = 7 */
    APB1_QUARTER = 5 << 10,
    APB2_HALF = 4 << 13,
    SWITCH_TO_PLL = 2,
    SWITCHED_TO_PLL = 2 << 2,
    FIVE_WAIT_STATES = 5,
    PREFETCH_AND_CACHES = 7 << 8,
    GPIOA_CLOCK = 1 << 0,
    USART1_CLOCK = 1 << 4,
    PINS_ALTERNATE = (2 << 18) | (2 << 20),
    PINS_TO_USART1 = (7 << 4) | (7 << 8),
    RX_PULL_UP = 1 << 20,
    USART_ON = (1 << 13) | (1 << 3) | (1 << 2), /* UE, TE, RE */
    RECEIVED = 1 << 5,
    READY_TO_SEND = 1 << 7,
    TRACE_ON = 1 << 24,
    CYCLE_COUNTER_ON = 1 << 0,
};

/* Gives up, because QEMU has no clock tree and would never answer. */
static bool comes_on(const volatile uint32_t *status, uint32_t bits)
{
    for (int i = 0; i < 100000; i++) {
        if ((*status & bits) == bits) {
            return true;
        }
    }
    return false;
}

/* Returns the frequency of APB2, which drives the USART. */
static uint32_t start_clock(void)
{
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLL_FIELDS) | PLL_168_MHZ;
    RCC_CR |= PLL_ON;
    FLASH_ACR = FIVE_WAIT_STATES | PREFETCH_AND_CACHES;
    RCC_CFGR = APB1_QUARTER | APB2_HALF;
    if (comes_on(&RCC_CR, PLL_READY) && comes_on(&FLASH_ACR, FIVE_WAIT_STATES)) {
        RCC_CFGR |= SWITCH_TO_PLL;
    }
    return comes_on(&RCC_CFGR, SWITCHED_TO_PLL) ? 84000000u : 8000000u;
}

static void start_usart(uint32_t bus_frequency)
{
    RCC_AHB1ENR |= GPIOA_CLOCK;
    RCC_APB2ENR |= USART1_CLOCK;
    (void)RCC_APB2ENR; /* the clocks take a moment to arrive */
    GPIOA_AFRH |= PINS_TO_USART1;
    GPIOA_PUPDR |= RX_PULL_UP;
    GPIOA_MODER |= PINS_ALTERNATE;
    USART1_BRR = (bus_frequency + KO_BAUD / 2) / KO_BAUD;
    USART1_CR1 = USART_ON;
}

void ko_board_start(void)
{
    start_usart(start_clock());
    DEMCR |= TRACE_ON;
    DWT_CTRL |= CYCLE_COUNTER_ON;
}

uint32_t ko_board_ticks(void)
{
    return DWT_CYCCNT;
}

/* Reading the status and then the data also clears an overrun. */
size_t ko_board_receive(uint8_t *bytes, size_t capacity)
{
    (void)capacity;
    while (!(USART1_SR & RECEIVED)) {
    }
    bytes[0] = (uint8_t)USART1_DR;
    return 1;
}

void ko_board_send(const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        while (!(USART1_SR & READY_TO_SEND)) {
        }
        USART1_DR = bytes[i];
    }
}
