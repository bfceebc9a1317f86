"""The C of a small model. It has no arithmetic on floats: it reads and writes their bits.

Each piece mirrors a `compute` in `models.small`. If one changes, so may the bounds on its size in
`models.small.footprint`.
"""

from briskmlp.models.small.curves import LAST_Y, Y_BITS
from briskmlp.models.small.inputs import LARGEST

NUMBERS = """\
#include <stdint.h>

/* bm_real is IEEE 754. Its bits are a sign, an exponent with this bias, and a fraction. */
#define BM_BIAS {bias}
#define BM_FRACTION {fraction}
typedef int{size}_t bm_wide;
typedef uint{size}_t bm_word;
typedef union {{ bm_real real; bm_word bits; }} bm_number;
typedef char bm_real_has_{size}_bits[sizeof(bm_real) == sizeof(bm_word) ? 1 : -1];
#define BM_SIGN ((bm_word)1 << ({size} - 1))
#define BM_ONE ((bm_word)1 << BM_FRACTION)"""
TO_WHOLE = """\
/* The number with these bits, times 2^exponent, rounded towards zero and kept within range. */
static inline bm_wide bm_whole(bm_word bits, int exponent)
{
    bm_word size = (bits & (BM_ONE - 1)) | BM_ONE;
    int biased = (int)((bits & ~BM_SIGN) >> BM_FRACTION);
    int shift = biased - BM_BIAS - BM_FRACTION + exponent;
    if (!biased || shift < -BM_FRACTION) return 0;
    if (shift > 6) size = BM_SIGN / 2;
    else size = shift < 0 ? size >> -shift : size << shift;
    return bits & BM_SIGN ? -(bm_wide)size : (bm_wide)size;
}"""
TO_REAL = """\
/* whole * 2^exponent */
static inline bm_real bm_scaled(bm_wide whole, int exponent)
{
    bm_word size = (bm_word)(whole < 0 ? -whole : whole);
    bm_number out;
    out.bits = 0;
    if (size) {
        for (exponent += BM_BIAS + BM_FRACTION; size < BM_ONE; exponent--) size <<= 1;
        for (; size >= 2 * BM_ONE; exponent++) size >>= 1;
        if (exponent > 0) out.bits = ((bm_word)exponent << BM_FRACTION) + (size - BM_ONE);
        if (whole < 0) out.bits |= BM_SIGN;
    }
    return out.real;
}"""
CURVES = f"""\
/* The network's inputs. In bm_points each curve has a word with its number of points and its value
 * for a gap, and then a word for each point: x above {Y_BITS} bits of y. */
static inline void bm_encode(const bm_real *inputs, int16_t *out)
{{
    const uint32_t *p = bm_points, *end;
    for (const bm_source *s = bm_sources; s < bm_sources + BM_SOURCES; s++) {{
        bm_number x;
        x.real = inputs[s->input];
        int is_gap = (x.bits & ~BM_SIGN) > BM_SIGN - BM_ONE;
#if BM_FRACTION > 23
        if (s->is_float) x.bits = (x.bits + 0xfffffff + (x.bits >> 29 & 1)) >> 29 << 29;
#endif
        bm_wide ticks = bm_whole(x.bits, s->exponent) - s->origin;
        uint32_t place = ticks < 0 ? 0 : ticks > 1L << 30 ? 1UL << 30 : (uint32_t)ticks;
        if (s->frequency) place = place * s->frequency >> {Y_BITS};
        for (int curve = 0; curve < s->curves; curve++, p = end + 1) {{
            uint32_t y = *p & {LAST_Y};
            end = p + (*p >> {Y_BITS});
            if (!is_gap) {{
                for (p++; p < end && p[1] >> {Y_BITS} <= place; p++) {{}}
                y = *p & {LAST_Y};
                if (p < end && *p >> {Y_BITS} < place) {{
                    uint32_t before = place - (*p >> {Y_BITS}), after = (p[1] >> {Y_BITS}) - place;
                    uint32_t sum = y * after + (p[1] & {LAST_Y}) * before, run = before + after;
                    y = 0; /* sum / run, by long division */
                    for (int bit = {Y_BITS}; bit--;) {{
                        if (sum >> bit >= run) sum -= run << bit, y |= 1U << bit;
                    }}
                }}
            }}
            *out++ = (int16_t)y;
        }}
    }}
}}"""
PROJECTION = """\
/* The network's inputs: the picture's components, summed a line of pixels at a time. */
static inline void bm_encode(const bm_real *inputs, int16_t *out)
{{
    int32_t sums[{count}] = {{0}};
    for (int y = 0; y < {height}; y++) {{
        int32_t line[{vectors}] = {{0}};
        for (int x = 0; x < {width}; x++) {{
            bm_number number;
            number.real = *inputs++;
            int32_t pixel = (bm_whole(number.bits, 1) + 1) >> 1;
            pixel = pixel < 0 ? 0 : pixel > 255 ? 255 : pixel;
            for (int j = 0; j < {vectors}; j++) line[j] += pixel * bm_across[j * {width} + x];
        }}
        for (int n = 0; n < {count}; n++) {{
            const uint8_t *c = bm_components + 3 * n;
            sums[n] += bm_down[c[0] * {height} + y] * (line[c[1]] >> {shift});
        }}
    }}
    for (int n = 0; n < {count}; n++) {{
        out[n] = bm_clipped(sums[n] >> bm_components[3 * n + 2], -{largest});
    }}
}}"""
CLIPPED = f"""\
static inline int16_t bm_clipped(int32_t z, int32_t least)
{{
    return (int16_t)(z < least ? least : z > {LARGEST} ? {LARGEST} : z);
}}"""
NETWORK = f"""\
/* Layers write to a and b in turn. Weights lie end to end, BM_BITS each, from a byte's low bits. */
static inline void bm_network(int16_t *a, int16_t *b)
{{
    const uint8_t *weights = bm_weights;
    const int16_t *bias = bm_biases;
    uint32_t waiting = 0;
    int bits = 0;
    for (const bm_layer *layer = bm_layers + 1; layer <= bm_layers + BM_LAYERS; layer++) {{
        int16_t *in = a;
        for (int j = 0; j < layer->units; j++) {{
            int32_t sum = 0;
            for (int i = 0; i < layer[-1].units; i++) {{
                if (bits < BM_BITS) waiting |= (uint32_t)*weights++ << bits, bits += 8;
                sum += ((int32_t)(waiting % (1U << BM_BITS)) - (1 << BM_BITS) / 2) * in[i];
                waiting >>= BM_BITS, bits -= BM_BITS;
            }}
            if (layer->shift < 0) sum = bm_clipped(sum, -{LARGEST}) * (1L << -layer->shift);
            else sum >>= layer->shift;
            b[j] = bm_clipped(sum + *bias++, layer < bm_layers + BM_LAYERS ? 0 : -{LARGEST});
        }}
        a = b, b = in;
    }}
}}"""
_FACTORS = [f"{round(2 ** (32 - 2**bit / 256))}U" for bit in range(8)]
SOFTMAX = f"""\
/* 2^(30 - steps / 256), for the lowest 8 bits of steps. */
static inline uint32_t bm_power(int32_t steps)
{{
    static const uint32_t factors[] = {{
        {", ".join(_FACTORS[:4])},
        {", ".join(_FACTORS[4:])}
    }};
    uint32_t power = 1UL << 30;
    steps &= 255;
    for (const uint32_t *factor = factors; steps; steps >>= 1, factor++) {{
        if (steps & 1) power = (uint32_t)((uint64_t)power * *factor >> 32);
    }}
    return power;
}}

/* Probabilities from n outputs, of which one that is 256 higher is twice as likely. Returns the
 * place of the highest. */
static inline int bm_softmax(const int16_t *z, int n, bm_real *out)
{{
    int best = 0;
    uint64_t total = 0;
    for (int i = 1; i < n; i++) if (z[i] > z[best]) best = i;
    for (int pass = 0; pass < 2; pass++) for (int i = 0; i < n; i++) {{
        int32_t steps = (int32_t)z[best] - z[i], share = 0;
        uint64_t rest = bm_power(steps);
        if (!pass) {{
            if (steps < 32 * 256) total += (uint32_t)rest >> (steps >> 8);
            continue;
        }}
        for (int bit = 0; bit < 31; bit++, rest *= 2) {{ /* rest / total, by long division */
            share *= 2;
            if (rest >= total) rest -= total, share++;
        }}
        out[i] = bm_scaled(share, -30 - (int)(steps >> 8));
    }}
    return best;
}}"""
