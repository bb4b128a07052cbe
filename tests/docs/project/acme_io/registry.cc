#include "acme_io/registry.h"

static int handles = 0;

int acme::NextHandle() { return ++handles; }
