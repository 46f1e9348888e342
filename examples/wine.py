"""The common k-NN recipe on the wine quality data, and then what nearkin says by default.

    python examples/wine.py FOLDER

FOLDER holds winequality-white.csv and winequality-red.csv: "Wine Quality" in the UCI Machine
Learning Repository, by Cortez, Cerdeira, Almeida, Matos and Reis.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearkin

files = [Path(sys.argv[1], f"winequality-{colour}.csv") for colour in ("white", "red")]
wines = nearkin.read(files)
X, quality = wines.drop("quality"), wines["quality"].to_numpy()
y = np.array(["bad", "medium", "good"])[np.digitize(quality, [5, 7])]

print("A first look. `nearkin inspect --report` draws these.")
print(wines.group_by("quality").agg(pl.len(), pl.mean("alcohol")).sort("quality"))
correlated = nearkin.CorrelationSelector(threshold=0.10).fit(X, quality)
for name, strength in sorted(correlated.correlations_.items(), key=lambda item: -item[1])[:3]:
    print(f"{name} correlates with quality at {strength:.2f}")

print("\nThe recipe: a random split, standardised columns, and the one nearest wine.")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
recipe = make_pipeline(StandardScaler(), nearkin.KNeighborsClassifier(1)).fit(X_train, y_train)
print(classification_report(y_test, recipe.predict(X_test), digits=4))
for k in range(1, 11):
    recipe.set_params(kneighborsclassifier__n_neighbors=k).fit(X_train, y_train)
    print(f"k={k}: {recipe.score(X_test, y_test):.4f}")

print("\nTwo ways to choose columns, each scored unscaled on another split.")
codes = np.unique(y, return_inverse=True)[1]
significant = nearkin.PValueSelector(alpha=0.10, test="ols").fit(X, codes)
for name, p_value in significant.dropped_:
    print(f"Backward elimination drops {name} (p = {p_value:.6f})")
for selector in significant, correlated:
    parts = train_test_split(selector.transform(X), y, test_size=0.25, random_state=42)
    score = nearkin.KNeighborsClassifier(1).fit(parts[0], parts[2]).score(parts[1], parts[3])
    print(f"{score:.4f} with {', '.join(selector.get_feature_names_out())}")

print("\nThe recipe's test wines often have a twin in training. nearkin keeps twins together.")
summary = nearkin.train(files, "quality", bins=[5, 7], labels=["bad", "medium", "good"]).summary
print(f"{summary.duplicates:,} of {summary.rows:,} rows are surplus copies")
print(f"On new wines: {summary.scores['accuracy']:.4f}")
print(f"On wines like these, copies and all: {summary.scores_with_copies['accuracy']:.4f}")
print(f"Always answering 'medium': {summary.baseline['accuracy']:.4f}")
