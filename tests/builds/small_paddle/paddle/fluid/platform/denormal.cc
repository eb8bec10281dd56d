#if !defined(PADDLE_WITH_ARM) && !defined(PADDLE_WITH_LOONGARCH)
#include <pmmintrin.h>
#endif
