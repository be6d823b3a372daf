"""Find the sensors that hear a faint tone: band-pass each one, then test its power against a quiet recording."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # SciPy reads this when it is imported.

import numpy as np
from scipy import fft, signal, stats

import mlxidx as xp

RATE = 1000  # Samples a second.
SECONDS = 40
SENSORS = 16


def record(rng, hearing=()):
    """Noise on every sensor, and a 120 Hz tone at a third of its strength on those in `hearing`."""
    samples = xp.asarray(rng.normal(size=(SENSORS, SECONDS * RATE)), dtype=xp.float32)
    time = xp.arange(SECONDS * RATE) / RATE
    samples[list(hearing)] += xp.sin(2 * xp.pi * 120 * time) / 3
    return samples


def band_power(samples):
    """The power between 100 and 140 Hz, for each sensor and second."""
    taps = xp.asarray(signal.firwin(201, [100, 140], pass_zero=False, fs=RATE), dtype=samples.dtype)
    filtered = signal.fftconvolve(samples, taps[None, :], mode="same", axes=1)
    return xp.mean(xp.reshape(filtered, (SENSORS, SECONDS, RATE)) ** 2, axis=2)


def main():
    rng = np.random.default_rng(0)
    quiet, live = record(rng), record(rng, hearing=[2, 5, 11])

    test = stats.ttest_ind(band_power(live), band_power(quiet), axis=1, alternative="greater")
    (found,) = xp.nonzero(stats.false_discovery_control(test.pvalue) < 0.001)
    spectrum = xp.mean(xp.abs(fft.rfft(live[found])), axis=0)
    pitch = xp.argmax(spectrum) / SECONDS
    print(f"Sensors {found.tolist()} hear a tone of {pitch:.1f} Hz")


if __name__ == "__main__":
    main()
