/* Compiler attributes, where there are any. */
#ifndef RUNTIME_STUB_ATTRIBUTES_H
#define RUNTIME_STUB_ATTRIBUTES_H

/* Staying out of line bounds the stack, and keeps apart the types that share the arena. */
#if defined(__GNUC__) || defined(__clang__)
#define OX_KERNEL static __attribute__((noinline))
#else
#define OX_KERNEL static
#endif

#if defined(__cplusplus)
#define OX_RESTRICT __restrict
#else
#define OX_RESTRICT restrict
#endif

#if defined(__GNUC__) || defined(__clang__)
#define OX_ALIGNED(bytes) __attribute__((aligned(bytes)))
#elif defined(__TINYC__) || (defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L)
#define OX_ALIGNED(bytes) _Alignas(bytes)
#elif defined(_MSC_VER)
#define OX_ALIGNED(bytes) __declspec(align(bytes))
#elif defined(OX_MUST_ALIGN)
#error "--align needs C11, or a compiler with GNU attributes."
#else
#define OX_ALIGNED(bytes) /* without GNU C, no kernel needs more than its elements' alignment */
#endif

#endif
