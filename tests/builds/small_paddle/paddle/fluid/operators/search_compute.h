#if !defined(PADDLE_WITH_ARM) && !defined(PADDLE_WITH_LOONGARCH)
#include <immintrin.h>
#endif
#if !defined(PADDLE_WITH_ARM) && !defined(PADDLE_WITH_LOONGARCH)
using lanes = __m128;
#endif

#if defined(PADDLE_WITH_ARM) || defined(PADDLE_WITH_LOONGARCH)
using scalar = float;
#endif
#if defined(PADDLE_WITH_ARM) || defined(PADDLE_WITH_LOONGARCH)
inline scalar plus(scalar first, scalar second) { return first + second; }
#else
inline float plus(float first, float second) { return (lanes{first} + lanes{second})[0]; }
#endif
