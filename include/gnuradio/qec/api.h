/*!
 * \file
 * \brief Macros that mark exported symbols, and functions for both the host and the GPU.
 */

#pragma once

/// \brief Marks a class or function that the shared library exports. All others are hidden.
#define QEC_API __attribute__((visibility("default")))

/*!
 * \def QEC_HOST_DEVICE
 * \brief Marks a function that is compiled for both the host and the GPU.
 *
 * It is empty outside CUDA code, so a plain C++ compiler accepts such a function too.
 */
#ifdef __CUDACC__
#define QEC_HOST_DEVICE __host__ __device__
#else
#define QEC_HOST_DEVICE
#endif
