#include "rounding.h"

#include "attention.h"
#include "product.h"
