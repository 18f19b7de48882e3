#pragma once

#include "blocks/file_claims.h"
#include "blocks/ports.h"
