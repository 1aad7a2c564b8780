"""The profiles by their definitions, one window and one period at a time, in float64."""

import numpy as np

from tests.reference import shapes


def source(x, name):
    steps = np.diff(x) if len(x) > 1 else np.zeros(1)
    return x if name == "series" else np.r_[steps[0], steps][: len(x)]


def pooled(values, statistic, splits):
    """{(part, parts): value}. No part is empty, and extremes join the finest parts."""

    def pieces(parts):
        edges = [len(values) * k // parts for k in range(parts + 1)]
        return [values[edges[k] : max(edges[k + 1], edges[k] + 1)] for k in range(parts)]

    found = {}
    for parts in splits:
        fine = pieces(parts if statistic == "mean" else splits[-1])
        each = len(fine) // parts
        for part in range(parts):
            own = np.concatenate(fine[part * each : (part + 1) * each])
            found[part, parts] = getattr(np, statistic)(own)
    return found


def note(features, text, source_name, values, statistic, splits):
    for (part, parts), value in pooled(np.array(values), statistic, splits).items():
        place = f", part {part + 1} of {parts}" if parts > 1 else ""
        features[text + " in differences" * (source_name != "series") + place] = value


def window_features(x, profile):
    """{name: value} of one standardised series."""
    features, n, floor = {}, len(x), profile.flat * x.var() + 1e-30
    for name, m, stride in profile.windows:
        y = source(x, name)
        centres = range(n % stride // 2, n + 1, stride)
        windows = np.array([y[np.clip(np.arange(m) + c - m // 2, 0, n - 1)] for c in centres])
        sizes = {}
        for shape, directions, tried in profile.families:
            curves = [shapes.curve(shape, *abc, m) for abc in tried]
            fits = np.array(
                [np.polyfit(c, windows.T - windows[:, 0], 1)[0] * c.std() for c in curves]
            )
            for sign, direction in zip((1, -1), directions, strict=True):
                sizes[f"{shape} {direction} over {m}"] = np.maximum((sign * fits).max(axis=0), 0)
        best = np.max(list(sizes.values()), axis=0)
        bar = np.maximum(best * (1 - profile.tie), np.sqrt(profile.faint * floor))
        responses = {
            "fit": {f"{{}} fit of {k}": s**2 / (windows.var(1) + floor) for k, s in sizes.items()},
            "size": {f"{{}} size of {k}": s for k, s in sizes.items()},
            "win rate": {f"win rate of {k}": s > bar for k, s in sizes.items()},
            "level and spread": {
                f"{{}} level over {m}": windows.mean(axis=1),
                f"{{}} spread over {m}": windows.std(axis=1),
            },
        }
        for measure in profile.window_measures:
            for text, values in responses[measure.name].items():
                for statistic in measure.statistics:
                    note(features, text.format(statistic), name, values, statistic, measure.splits)
    return features


def morlet(padded, omega0, period):
    """Circular, by the plain Fourier sum, with the wavelet's mean taken out."""
    size, scale = len(padded), period * omega0 / (2 * np.pi)
    omega = 2 * np.pi * np.arange(1, size // 2 + 1) / size
    waves = np.exp(1j * np.outer(np.arange(size), omega))
    gain = 2 * np.exp(-((scale * omega - omega0) ** 2) / 2) * (1 - np.exp(-omega0 * scale * omega))
    return waves @ (gain * (padded @ waves.conj())) / size


def wave_features(x, profile):
    features, n, floor = {}, len(x), profile.silent * x.std() + 1e-15
    left = (profile.padded_length - n) // 2
    for name, kind, omega0, periods in profile.wavelets:
        padded = np.pad(source(x, name), (left, profile.padded_length - n - left), mode="edge")
        rows = [morlet(padded, omega0, period)[left : left + n] for period in periods]
        turns = [w / (abs(w) + floor) for w in rows]
        for k, (period, w, turn) in enumerate(zip(periods, rows, turns, strict=True)):
            own = {
                "amplitude": ("{} amplitude", abs(w)),
                "crest": ("{} crest", w.real),
                "slope": ("{} slope", -w.imag),
                "pace": ("pace", (turn[1:] * turn[:-1].conj()).imag if n > 1 else [0]),
            }
            if k + 1 < len(rows):
                against = turn * turns[k + 1].conj()
                own["agreement"] = "agreement with the next period", against.real
                own["lead"] = "lead over the next period", against.imag
            if (octave := k + profile.voices) < len(rows):
                coupling = turn * turns[octave].conj() ** 2
                strength = np.sqrt(abs(w * rows[octave]))
                for text, part in ("spikiness", coupling.real), ("skew", coupling.imag):
                    own[text] = text, part
                    own[f"weighted {text}"] = f"weighted {text}", part * strength
            for measure in profile.wave_measures:
                if measure.name.endswith(" above"):
                    part, times = own[measure.name[:5]][1], profile.thresholds[measure.threshold]
                    above = part > times * (np.sqrt(np.mean(part**2)) + floor)
                    own[measure.name] = f"time with {measure.name} {times} rms", above
                for statistic in measure.statistics if measure.name in own else ():
                    text, values = own[measure.name]
                    text = f"{text.format(statistic)} of {kind} at period {period:.4g}"
                    note(features, text, name, values, statistic, measure.splits)
    return features


def best_match(x, drawn_from, start, stride, gap, flat, taps=12):
    """sqrt(1 - r) and the least distance of a stretch among all windows of `x`."""
    size = taps * stride * gap

    def centred_means(series, first):
        means = series[np.clip(np.arange(size) + first, 0, len(x) - 1)].reshape(taps, -1).mean(1)
        return means - means.mean()

    stretch = centred_means(drawn_from, start)
    windows = [centred_means(x, c - size // 2) for c in range(0, len(x) + 1, stride)]
    r = max(np.mean(w * stretch) / (stretch.std() + 1e-10) / (w.std() + flat) for w in windows)
    return np.sqrt(1 - r), min(np.sqrt(np.mean((w - stretch) ** 2)) for w in windows)


def coherency(a, b, omega0, period, padded_length):
    """The mean cross-wavelet of two series' differences, over their amplitudes."""
    u, v = (
        morlet(np.pad(source(x, "differences"), (0, padded_length - len(x))), omega0, period)
        for x in (a, b)
    )
    return np.mean(u * v.conj()) / np.sqrt(np.mean(abs(u) ** 2) * np.mean(abs(v) ** 2))
