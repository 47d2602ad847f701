"""The thresholds of the monitor and of learning. The runtime has its own copies, which `verify` holds against these.

NIS is a sample's normalised innovation squared. Limits on it are multiples of the squared gate.
"""

# Judging samples
AGREEING, CONSISTENT, LOST = 0.25, 0.45, 1.5
NIS_WEIGHT = 1 / 16
BIASED, MOST_MEAN_WEIGHT = 0.2, 0.2
CHECK_STEPS = 16
FEW_SAMPLES = 3
UPSET_SAMPLES = 2
JITTER = 4
SOFTNESS = 1000.0

# Isolation
WITNESSED, WITNESSES, WELL_AGREEING = 3.0, 2, 0.05
RECENT_WEIGHT = 0.25
POSITION_OFFSETS = 6  # times as long as any other offset is held against its sensor
TRIAL_SPACING = 8
QUESTIONING_SAMPLES = 6

# Stuck sensors
MOST_REPEATS, COARSEST, SAME_CHANGE = 65535, 16.0, 0.0625
FEW_REPEATS, LONG_UNREPEATED = 4, 50
MOVED, PULLED, BAND_OF_REST, VAGUE = 64.0, 2.25, 4.5, 3.0
CONTRADICTING_MOVES = 2

# Validity
NEARLY_CAPPED = 0.8
DEGRADED = 3.0

# Learning; times are in seconds
MOST_NARROWING, HALF_NARROWING = 0.05, 0.3
MOST_EXCITATION, EXCITATION_TIME, SLOWEST_LEARNING = 10.0, 0.2, 1000.0
ACQUIRING, ACQUIRING_RATE, REFINING = 3.0, 6.0, 24.0
FAR_FROM_PRIOR, OUTSIDE_BAND = 25.0, 6.25
JUMP_TIME, FIRST_USUAL_TIME, USUAL_TIME, USUAL_SLOWING = 0.2, 0.25, 20.0, 0.15
UNUSUAL, LEAST_USUAL, LEAST_JUMP = 64.0, 0.001, 0.01
MOST_DISTRUST = 3  # settling times
NARROWED, OBSERVED = 0.25, 0.0625

# Covariance matching.
SIGN_WEIGHT, COLOURED = 1 / 32, 0.4
NOISIER, WORSE, FAINT = 4.0, 1.5, 0.1
"""Of the filtered NIS."""
MOST_SENSOR_SCALE, USUAL_PROCESS_SCALE, MOST_PROCESS_SCALE = 1e3, 16.0, 1e4
RISING, SETTLING = 1 / 4, 1 / 32
NO_SAMPLE = 3.4e38
"""A sensor's last value is below this once it has had one. Until then, a bundle keeps its largest real there."""
