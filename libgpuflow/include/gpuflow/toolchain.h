/* What gpuflow asks of GCC and Clang beyond C11. */
#pragma once

/* Defines `name`, a string that holds the text of the file at `path`, which is found on the include path. */
#define GPUFLOW_EMBED(name, path)                                                         \
  __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
  extern const char name[] __attribute__((visibility("hidden")))

#ifdef __has_feature
#define GPUFLOW_HAS_FEATURE(name) __has_feature(name)
#else
#define GPUFLOW_HAS_FEATURE(name) 0
#endif

/* Compiles a function for each generation of vector instructions; the best is picked when the program loads.
 * That is before some sanitizers are ready, which they do not survive. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !GPUFLOW_HAS_FEATURE(thread_sanitizer) && \
    !GPUFLOW_HAS_FEATURE(address_sanitizer)
#define GPUFLOW_VECTORISED __attribute__((target_clones("default", GPUFLOW_AVX2, GPUFLOW_AVX512)))
#else
#define GPUFLOW_VECTORISED
#endif

#ifdef __clang__
#define GPUFLOW_AVX2 "avx2"
#define GPUFLOW_AVX512 "avx512f"
#define GPUFLOW_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#else
#define GPUFLOW_AVX2 "arch=x86-64-v3"
#define GPUFLOW_AVX512 "arch=x86-64-v4"
#define GPUFLOW_INDEPENDENT_LANES _Pragma("GCC ivdep")
#endif
