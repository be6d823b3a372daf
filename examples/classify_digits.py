"""Read scikit-learn's 8 by 8 digits with a pipeline whose data stays in mlxidx arrays."""

import os

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn needs SciPy's switch too, before either is imported.

import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import mlxidx as xp


def main():
    pixels, digits = load_digits(return_X_y=True)
    pixels, digits = xp.asarray(pixels, dtype=xp.float32), xp.asarray(digits)

    with sklearn.config_context(array_api_dispatch=True):
        train, test, train_digits, test_digits = train_test_split(pixels, digits, random_state=0)
        model = make_pipeline(MinMaxScaler(), PCA(40, svd_solver="covariance_eigh"), LinearDiscriminantAnalysis())
        predicted = model.fit(train, train_digits).predict(test)
        accuracy = accuracy_score(test_digits, predicted)
    print(f"Accuracy {accuracy:.3f} on {len(predicted)} digits, predicted as {type(predicted).__module__} arrays")


if __name__ == "__main__":
    main()
