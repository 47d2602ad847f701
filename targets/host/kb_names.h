/* The names of a bundle's files and symbols, from -DKO_MODEL=prefix. */
#ifndef KB_NAMES_H
#define KB_NAMES_H

#define KB_JOIN_NOW(a, b) a##b
#define KB_JOIN(a, b) KB_JOIN_NOW(a, b)
#define KB_NAME(suffix) KB_JOIN(KO_MODEL, suffix)
#define KB_TEXT_NOW(words) #words
#define KB_TEXT(words) KB_TEXT_NOW(words)

#if defined(_WIN32)
#define KB_EXPORT __declspec(dllexport)
#else
#define KB_EXPORT __attribute__((visibility("default")))
#endif

#endif
