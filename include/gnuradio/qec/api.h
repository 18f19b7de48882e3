#pragma once

/// Marks a class or function that the shared library exports.
#define QEC_API __attribute__((visibility("default")))

/// Marks a function that both back ends compile.
#ifdef __CUDACC__
#define QEC_HOST_DEVICE __host__ __device__
#else
#define QEC_HOST_DEVICE
#endif
