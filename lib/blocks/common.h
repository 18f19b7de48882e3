// Includes the port signatures and the file claims, which most blocks need.

#pragma once

#include "blocks/file_claims.h"
#include "blocks/ports.h"
