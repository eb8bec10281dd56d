#include "cpu_info.h"

#if !defined(PADDLE_WITH_ARM) && !defined(PADDLE_WITH_LOONGARCH)
#include <xmmintrin.h>
#endif
