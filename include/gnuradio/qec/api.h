#pragma once

#define QEC_API __attribute__((visibility("default")))
