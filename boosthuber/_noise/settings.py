"""Every tuned number of the noise model and of the training that uses it, with its reason.

They were chosen on the everyday and gross suites. `python -m benchmarks.ablation` switches
mechanisms off through these names, so read them as `settings.NAME` and never import them singly.
"""

# What the labels show by themselves
FEWEST_REPEATS = 5  # rows; fewer equal labels can be chance
FEWEST_DIFFERENT = 5  # rows; fewer that are off an otherwise constant label are taken for errors
MANY_TIES = 0.25  # share of labels at the median, from which a scale of residuals can collapse
MANY_VALUES = 20  # distinct labels; fewer are classes, among which no value is special
GRID_VALUE_SHARE = 0.002  # that a value must hold to count toward a grid; slips hold less
GRID_COVERAGE = 0.5  # share of the labels that such values must hold together
REAL_ZERO_SHARE = 0.1  # from which zeros are real whatever else is known
ZERO_NEIGHBOURS = 0.5  # rows at the next grid value per zero, from which no gap cuts zeros off
POINT_MASS_SHARE = 0.05  # from which a value among continuous labels is a spike, like a list price
GRADE_SHARE = 0.05  # from which a value on a grid is one of its ordinary grades
RARE_GRADE_SHARE = 0.004  # the same for a value that adjoins a grade, like half a star
CAP_SHARE = 0.01  # from which the lowest or the highest label is a floor or a cap
NEIGHBOURHOOD = 0.3  # of a value's distance from the median: where its neighbours are counted
CUT_OFF = 0.25  # neighbours per repeat below which it is a placeholder; a cap has 0.7 or more
LARGEST_REPEAT = 0.08  # share; a larger one counts as this, or a low cap would look cut off
HEAVIEST_ROW = 0.01  # of the rows: one row is one observation of the noise, whatever its weight

# Good labels
LIGHT_TAIL, HEAVY_TAIL = 8, 4  # degrees of freedom: near-Gaussian noise, and that of real tables
LOG_TAIL = 8  # the same on the log scale, which takes in the long tails itself
LOG_BEND = 0.5  # of the labels' 10% quantile; below it the log scale turns linear, to take zeros
GRID_WIDTH = 0.8  # grid steps; ties would otherwise shrink the noise to nothing
QUIETEST_BIN = 0.08  # of the average width, since a bin that the trees have memorised has none
BIN_PRIOR_ROWS = 10  # a bin of this many rows keeps half the average width: its own is uncertain
SIDE_PRIOR_ROWS = 5  # imagined on each side, so that a few rows cannot make the noise one-sided
SIDE_REACH = 3  # widths, beyond which a row adds no more to its side's width
MAJORITY = 0.45  # share of good rows in a bin, below which its suspects are taken to be real

# Bins by prediction
EQUAL_COUNT_BINS, EQUAL_WIDTH_BINS = 8, 12  # the first follow the bulk, the second the ends
ROWS_PER_BIN = 100  # for a median within about a tenth of the noise
ROWS_AT_AN_END = 12  # few, since a small real group may lie far from all others
END_SHARE = 0.1  # of the rows on either side, among which bins may be that small

# Bad labels
FIRST_GUESS = 0.02  # share from which EM starts; it falls to nothing without evidence
MAX_BAD_SHARE = 0.45  # the majority is right
LEAST_BAD_SHARE = 0.0005  # so that one wild label among clean ones can be called wrong
SPARE = 0.1  # of the bad share, spread over all bins so that none is ruled out for good
# The burden of proof, in widths of the noise: how far a bad label must be, and how wide a bin of
# bad labels counts at least. Both are larger on a grid.
BURDEN, GRID_BURDEN = (0.0, 0.25), (2.5, 1.0)
EM_STEPS = 3  # of the histogram for each fit of the good labels; they cost little beside it
FIRST_PASSES = 5  # of both, so that the model has settled before the first tree
FAMILY_INTERVAL = 3  # refreshes between two choices of the family, which costs three fits

# Training
DELTA = 2.2  # local standard deviations; wide, because bad labels are dealt with by their votes
TIE_POWER = 2.5  # δ shrinks by (1 - the commonest label's share) to this power, to hit the ties
LEAST_DELTA = 0.17  # local standard deviations; below it the trees learn too slowly
TILT = 1.1  # times the residuals' skew: the difference of the sides' δ that aims at the median
MOST_TILT = 0.9  # leaves the short side a δ
SKEW_REACH = 2  # standard deviations, as far as δ reaches
WEIGHT_POWER = 1  # rows count by 1 / noise, as under absolute error
LEAST_WEIGHT, MOST_WEIGHT = 0.1, 10  # loud rows must keep enough Hessian for leaves of their own
LAGGING_WEIGHT = 1  # of a bin whose rows all lie far to one side
LEAST_HESSIAN = 0.4  # of a far good row; less lets a leaf of such rows overshoot
OVERFIT_ALLOWANCE = 0.35  # limits widen by (spread / noise) to this power: residuals flatter
POINT_MASS_MARGIN = 1.5  # puts a real value far enough inside the limits for 96% of a vote
PULL_SHARE = 0.03  # a suspect's pull is at most the square of this over the bad share
MOST_PULL = 0.5  # of a suspect where one row can have a leaf: enough to find a real group
FIRST_PULL_LASTS = 0.15  # summed learning rates for which suspects pull fully at the start
LEAF_GROWTH = 60  # XGBoost's least leaf grows by this many rows per unit of bad share
LEAF_GROWTH_FROM = 0.08  # bad share; fewer suspects may be rare categories, which need small leaves
DEFAULT_LEAF = 4  # rows; a smallest leaf of this size shows that the user has set no limit
SMALL_TABLE_LEAVES = 60  # but a small table must keep room for this many leaves
TINY_TABLE_FACTOR = 2.1  # on the Hessian, so that in a table of a few rows each can have a leaf
HUBER_NARROWING = 6  # the default δ is divided by 1 + this times the bad share
HELD_BACK = 0.3  # a row that asks for less than this share of its residual is far off
FAR_LEAF = 0.75  # share of such rows from which a leaf's steps grow; faults stay below it
FIRST_FLOOR, FLOOR_LASTS = 0.03, 2  # of the spread, and summed learning rates: gets far rows moving
LEAST_SCALE = 1e-6  # of the spread; float32 resolves no less
