/* The real type: float, or double if KO_DOUBLE is 1. */
#ifndef KO_REAL_H
#define KO_REAL_H

#include <stdbool.h>
#include <stdint.h>

#include "port/ko_port.h"

/* An attribute that places the constant tables. */
#ifndef KO_TABLE
#define KO_TABLE
#endif

#if KO_DOUBLE
typedef double ko_real;
typedef uint64_t ko_word;
#define KO_EPSILON DBL_EPSILON
#define KO_LARGEST DBL_MAX
#else
typedef float ko_real;
typedef uint32_t ko_word;
#define KO_EPSILON FLT_EPSILON
#define KO_LARGEST FLT_MAX
#endif

#define KO_REAL(literal) ((ko_real)(literal))

#endif
