"""The kernel of the FFT workload, which fft.ts has too."""
import numpy as np

RADIUS = 31


def wrapped_disc(rows, columns):
    """Centred on the corner of a picture that wraps around."""
    y, x = (np.minimum(np.arange(side), side - np.arange(side)) for side in (rows, columns))
    disc = (RADIUS + 0.5 - np.hypot(y[:, None], x)).clip(0, 1)
    return (disc / disc.sum()).astype(np.float32)
