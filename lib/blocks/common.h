// Includes the port signatures, the file claims and the seeds, which most blocks need.

#pragma once

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/seed.h"
