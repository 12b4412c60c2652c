"""scikit-learn's estimators and pipelines, trained on synthetic data."""

import numpy as np
import onnx
import skl2onnx
from recipes import RECIPES, Exported
from sklearn import (
    calibration,
    cluster,
    compose,
    decomposition,
    discriminant_analysis,
    ensemble,
    feature_selection,
    gaussian_process,
    impute,
    linear_model,
    mixture,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.feature_extraction import text
from sklearn.pipeline import make_pipeline

BATCHES = (6, 11)
WORDS = "the quick brown Fox jumps over a lazy dog, Cat and mouse run".split()


def numbers(count):
    return np.random.randn(count, 5).astype("f4")


def doubles(count):
    return np.random.randn(count, 5)


def with_gaps(count):
    return np.where(np.random.rand(count, 5) < 0.1, np.float32("nan"), numbers(count))


def counts(count):
    return np.random.randint(4, size=(count, 5))


def colours(count):
    return np.random.choice(["red", "green", "blue"], (count, 2)).astype(object)


def sentences(count):
    return np.array([" ".join(np.random.choice(WORDS, 6)) for _ in range(count)], object)


TARGETS = {
    "two": lambda count: np.arange(count) % 2,
    "three": lambda count: np.arange(count) % 3,
    "names": lambda count: np.array(["cat", "dog", "bird"])[np.arange(count) % 3],
    "real": np.random.randn,
    "none": lambda count: None,
}


def add(name, target, *steps, draw=numbers):
    def export():
        pipeline = make_pipeline(*steps).fit(draw(60), TARGETS[target](60))
        model = skl2onnx.to_onnx(pipeline, draw(1), target_opset={"": 18, "ai.onnx.ml": 3})
        for node in model.graph.node:
            if node.op_type == "StringNormalizer":  # ONNX Runtime's default may not be installed
                node.attribute.append(onnx.helper.make_attribute("locale", "C.UTF-8"))
        given = model.graph.input[0]
        given.type.tensor_type.shape.dim[0].dim_param = "batch"
        return Exported(model, [{given.name: draw(n)} for n in BATCHES], {"batch": BATCHES})

    RECIPES[f"sk_{name}"] = export


def logistic():
    return linear_model.LogisticRegression()


add("tree", "names", tree.DecisionTreeClassifier())
add("extra_trees", "real", ensemble.ExtraTreesRegressor(5))
add("binary_forest", "two", ensemble.RandomForestClassifier(7))
add("boosting", "two", ensemble.GradientBoostingClassifier(n_estimators=8))
add("boosting_multi", "three", ensemble.GradientBoostingClassifier(n_estimators=5))
add(
    "histogram_boosting", "real", ensemble.HistGradientBoostingRegressor(max_iter=8), draw=with_gaps
)
add("adaboost", "three", ensemble.AdaBoostClassifier(n_estimators=4))
add("adaboost_regressor", "real", ensemble.AdaBoostRegressor(n_estimators=4))
add("bagging", "three", ensemble.BaggingClassifier(n_estimators=3))
add("isolation_forest", "none", ensemble.IsolationForest(n_estimators=3))
add(
    "stacking",
    "two",
    ensemble.StackingClassifier([("a", logistic()), ("b", tree.DecisionTreeClassifier())]),
)
add("calibrated", "three", calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2))
add("isotonic", "two", calibration.CalibratedClassifierCV(logistic(), method="isotonic", cv=2))
add("one_vs_rest", "three", multiclass.OneVsRestClassifier(logistic()))
add("one_vs_one", "three", multiclass.OneVsOneClassifier(svm.LinearSVC()))
add("svc", "two", preprocessing.MaxAbsScaler(), svm.SVC(kernel="poly"))
add("svc_votes", "names", svm.NuSVC())
add("svr", "real", preprocessing.RobustScaler(), svm.SVR())
add("one_class_svm", "none", svm.OneClassSVM())
add("ridge", "two", preprocessing.PolynomialFeatures(), linear_model.RidgeClassifier())
add("sgd", "three", linear_model.SGDClassifier(loss="modified_huber"))
add("lasso", "real", impute.SimpleImputer(), linear_model.Lasso(0.01), draw=with_gaps)
add("knn_imputer", "none", impute.KNNImputer(n_neighbors=3), draw=with_gaps)
add("mlp", "names", decomposition.PCA(3), neural_network.MLPClassifier((8,), max_iter=20))
add("gaussian_nb", "three", feature_selection.SelectKBest(k=3), naive_bayes.GaussianNB())
add("bernoulli_nb", "two", naive_bayes.BernoulliNB())
add("categorical_nb", "three", naive_bayes.CategoricalNB(), draw=counts)
add("lda", "three", discriminant_analysis.LinearDiscriminantAnalysis())
add("qda", "three", discriminant_analysis.QuadraticDiscriminantAnalysis())
add("knn", "three", neighbors.KNeighborsClassifier(3, weights="distance"))
add("knn_regressor", "real", neighbors.KNeighborsRegressor(3))
add("outlier_factor", "none", neighbors.LocalOutlierFactor(4, novelty=True))
add("kmeans", "none", preprocessing.PowerTransformer(), cluster.KMeans(3))
add("mixture", "none", mixture.GaussianMixture(2))
add("gaussian_process", "real", gaussian_process.GaussianProcessRegressor(alpha=0.1), draw=doubles)
add("kernel_pca", "none", decomposition.KernelPCA(2, kernel="rbf"))
add("bins", "two", preprocessing.KBinsDiscretizer(3, encode="onehot-dense"), logistic())
add("one_hot", "two", preprocessing.OneHotEncoder(), logistic(), draw=colours)
add("ordinal", "real", preprocessing.OrdinalEncoder(), tree.DecisionTreeRegressor(), draw=colours)
add("tfidf", "names", text.TfidfVectorizer(ngram_range=(1, 2)), logistic(), draw=sentences)
add("word_counts", "two", text.CountVectorizer(), naive_bayes.MultinomialNB(), draw=sentences)
add(
    "columns",
    "three",
    compose.make_column_transformer(
        (preprocessing.StandardScaler(), [0, 1]),
        (preprocessing.Normalizer("l1"), [2, 3]),
        remainder="passthrough",
    ),
    logistic(),
)
