"""The common k-NN recipe on 20 Newsgroups, and then what nearkin does by default.

    python examples/newsgroups.py FOLDER [REPORT.html]

FOLDER holds 20news-bydate-train and 20news-bydate-test: Ken Lang's 20 Newsgroups, as Jason Rennie
split it by date. The report, if you name one, has the t-SNE map of the recipe's training posts.
"""

import sys
from pathlib import Path

from sklearn.datasets import load_files
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import ShuffleSplit

import nearkin

earlier, later = (Path(sys.argv[1], f"20news-bydate-{part}") for part in ("train", "test"))
train, test = (load_files(folder, encoding="latin-1") for folder in (earlier, later))
tfidf = TfidfVectorizer(max_features=10_000)
X_train, X_test = tfidf.fit_transform(train.data), tfidf.transform(test.data)

recipe = nearkin.KNeighborsClassifier(5, metric="cosine").fit(X_train, train.target)
print(f"The recipe, cosine with k=5: {recipe.score(X_test, test.target):.4f} on the test posts")

grid = {"n_neighbors": range(1, 50), "metric": ["euclidean", "cosine"]}
held_out = ShuffleSplit(1, test_size=0.1, random_state=42)
search = nearkin.NeighborsSearchCV(nearkin.KNeighborsClassifier(), grid, cv=held_out)
search.fit(X_train, train.target)
print(f"The best of 98 settings, from two searches: {search.best_params_}")
print(f"  {search.best_score_:.4f} on held-out posts, where replies sit beside what they quote")
print(f"  {search.score(X_test, test.target):.4f} on the test posts, which were written later")

if len(sys.argv) > 2:
    settings = {"max_terms": 10_000, "k": 5, "metric": "cosine", "vote": "uniform"}
    nearkin.train(earlier, test=later, distance="plain", **settings).report(sys.argv[2])

summary = nearkin.train(earlier, test=later).summary
print(f"nearkin's defaults: {summary.scores['accuracy']:.4f} on the test posts")
print(f"Always the commonest group: {summary.baseline['accuracy']:.4f}")
