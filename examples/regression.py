"""A noisy curve, with 90% prediction intervals."""

import numpy as np

import briskmlp as bm

random = np.random.default_rng(0)
X = random.uniform(-3, 3, (4000, 1))
y = 1000 * np.sin(X[:, 0]) + random.normal(0, 100, 4000)

model = bm.MLPRegressor(random_state=0).fit(X[:3000], y[:3000])
lower, upper = model.predict_interval(X[3000:]).T
print(f"R squared {model.score(X[3000:], y[3000:]):.2f}")
print(f"coverage {((lower <= y[3000:]) & (y[3000:] <= upper)).mean():.2f}")
