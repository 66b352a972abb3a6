// Lets the runtime tell that a library beside it is of its own release.

#include "topk/topk.h"

const char *topk_version() { return TOPK_VERSION; }
