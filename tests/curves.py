"""Simulated curves from three models, after Antoniadis, Brossat, Cugliari and Poggi."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def three_models(seed, count=25, length=1024):
    """The curves, and the model of each. docs/clustering.md states the parameters."""
    random, t, k = np.random.default_rng(seed), np.arange(length) / length, np.arange(1, length // 2 + 1)
    sinusoids = np.sin(5 * np.pi * t) + np.sin(2 * np.pi * t) + random.standard_normal((count, length))
    basis = np.sqrt(2) * np.sin(np.pi * (k[:, None] - 0.5) * t)  # in which Brownian motion has independent terms
    deviations = 1 / (np.pi * (k - 0.5))
    full = np.exp(-abs(k[:, None] - k) / 2)
    operators = np.diag(0.8 / k), 0.8 * full / np.linalg.norm(full, 2)

    def autoregression(operator):
        states = [np.zeros(len(k))]
        for _ in range(count + 50):
            states.append(operator @ states[-1] + deviations * random.standard_normal(len(k)))
        return np.array(states[-count:]) @ basis

    return np.vstack([sinusoids, *map(autoregression, operators)]), np.repeat([0, 1, 2], count)


def misplaced(labels, truth):
    """Under the best pairing of clusters with models."""
    table = np.zeros((labels.max() + 1, truth.max() + 1), int)
    np.add.at(table, (labels, truth), 1)
    return len(labels) - table[linear_sum_assignment(-table)].sum()


def purity(labels, truth):
    return sum(np.bincount(truth[labels == label]).max() for label in set(labels)) / len(labels)
