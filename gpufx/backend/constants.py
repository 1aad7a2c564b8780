"""Numbers that both backends share. Each reaches the CUDA sources as a macro of the same name."""

# Shapes, as columns of a table of charges; a shape's public code is one more.
CONSTANT, STRAIGHT, EXPONENTIAL, SINUSOIDAL, TRIANGULAR, TRAPEZOIDAL = range(6)
SHAPE_COUNT = 6

# A cost under this share of the segment's SST is rounding, and becomes 0 so that exact fits tie.
EXACT_FIT = 1e-12
# Shapes whose errors differ by less than this share of the SST tie.
SHAPE_TIE = 1e-9
# Partitions whose totals differ by less than this share tie.
TOTAL_TIE = 1e-10

# A thread of the knots' kernel fits this many lengths at once.
KNOT_SIZES = 2

# The exponential's domain is MIN_RATE <= |ln b| <= MAX_RATE.
MIN_RATE = 1e-4
MAX_RATE = 16.0
# Cost tables interpolate over grid rates -RATE_REACH..RATE_REACH, from STENCIL more on each side.
RATE_REACH = 14
STENCIL = 4
RATE_COUNT = 2 * (RATE_REACH + STENCIL) + 1
# At uneven times, a polynomial with this many terms gives the grid position of MAX_RATE.
REACH_TERMS = 12
# The refit looks for peaks between this many rates of each sign.
REFIT_RATES = 16

# At uneven times, polynomials of this degree stand in for the sinusoid and its square.
WAVE_DEGREE = 18
SQUARED_WAVE_DEGREE = 24
# At uneven times, a sine or cosine whose variance is below this counts as constant.
FAINT_CURVE = 1e-7
# So does a triangle or trapezoid whose squared norm is below this share of its duration squared.
FAINT_KNOT = 1e-14
# Two regressors count as parallel where the squared sine of their angle is below this.
PARALLEL = 1e-9

# Phases are int32 fractions of a turn, so that their differences wrap by overflow.
RADIANS_PER_UNIT = 6.283185307179586 / 2**32
# A wavelet coefficient under this share of the series' norm is rounding noise.
NOISE_FLOOR = 1e-12
# A block of the phase variance's kernel takes this many series each way.
PHASE_TILE = 64
# Float32 sums of phase differences move to float64 after this many samples.
PHASE_RUN = 64

# What a candidate is to a query of the range search.
EXCLUDED, SAME_CLASS, OTHER_CLASS = range(3)
# The range search takes its ranges in multiples of this.
RANGE_BLOCK = 16
# A block of its kernel takes so many ranges of the two terms.
RANGE_TILE_ROWS, RANGE_TILE_COLUMNS = 128, 64

# A wavefront of DTW has so many threads, each with a strip of so many rows.
FRONT, FRONT_STRIP = 256, 8

# The profiles take their series in multiples of this, side by side.
SERIES_BLOCK = 16
# A window is fitted by this many families of curves, each in two directions.
FAMILY_COUNT = 7
DIRECTIONS = 2 * FAMILY_COUNT
# Templates come in multiples of this.
TEMPLATE_BLOCK = 4
# What `window_fits` keeps for a cell: four slots for each direction, then the sum, the greatest and
# the least of the windows' levels and of their spreads.
FIT_SUM, FIT_MAX, SIZE_MAX, WIN_SUM, LEVEL = range(0, 5 * DIRECTIONS, DIRECTIONS)
SPREAD = LEVEL + 3
WINDOW_SLOTS = SPREAD + 3
# What `wave_measures` keeps for a cell. The crest and the slope each have their greatest, their
# least and a count for each threshold; all other slots are sums.
THRESHOLD_COUNT = 4
AMPLITUDE, CREST = 0, 1
SLOPE = CREST + 2 + THRESHOLD_COUNT
SPIKINESS = SLOPE + 2 + THRESHOLD_COUNT
WEIGHTED_SPIKINESS, SKEW, WEIGHTED_SKEW, AGREEMENT, LEAD, PACE, WAVE_SLOTS = range(
    SPIKINESS + 1, SPIKINESS + 8
)
# How `pool` joins cells.
POOL_MEAN, POOL_MAX, POOL_MIN = range(3)
# A stretch is compared at this many points. Stretches come in multiples of a block.
STRETCH_TAPS, STRETCH_BLOCK = 12, 16
