"""The ai.onnx.ml domain."""

import numpy as np
from harness import assert_close, generate, run_onnxc, run_ort, run_reference
from library_operators import Open, OperatorTest, combinations, strings
from onnx import TensorProto, helper, numpy_helper

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]
TESTS = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
KERNELS = ["LINEAR", "POLY", "RBF", "SIGMOID"]


class ClassicalTest(OperatorTest):
    DOMAIN = "ai.onnx.ml"

    def numbers(self, count):
        return self.floats(count).tolist()


class PreprocessingTest(ClassicalTest):
    def test_arithmetic(self):
        for dtype in ("f4", "f8", "i4", "i8"):
            x = Open(np.vstack([self.floats(4, 3) * 3, np.zeros(3)]).astype(dtype))
            self.check("Scaler", x, offset=self.numbers(3), scale=self.numbers(3))
            self.check("Scaler", x, offset=[1.0], scale=[2.0])
            for norm in ("MAX", "L1", "L2"):
                self.check("Normalizer", x, norm=norm)
        self.check("Binarizer", np.float32([[0.5, 0.6, -1]]), threshold=0.5)

    def test_imputer(self):
        x = np.float32([[np.nan, 1, 2], [2, np.nan, 0]])
        for mark, fills in ((np.nan, [7.0, 8.0, 9.0]), (2.0, [5.0])):
            self.check("Imputer", x, replaced_value_float=mark, imputed_value_floats=fills)
        self.check("Imputer", np.int64([[1, 2]]), replaced_value_int64=2, imputed_value_int64s=[4])

    def test_choosing_features(self):
        self.check(
            "FeatureVectorizer", self.floats(2, 3), self.floats(2, 2), inputdimensions=[2, 4]
        )
        for x in (self.floats(5), self.floats(2, 3, 5), strings(*"abcde")):
            self.check("ArrayFeatureExtractor", x, np.int64([[4], [0]]))
        self.refuses("index", "ArrayFeatureExtractor", self.floats(2, 3), np.int64([3]))

    def test_label_encoder(self):
        kinds = {
            "strings": strings("b", "", "é", "a", "?"),
            "int64s": np.int64([5, -(2**60), 2**60 + 1, 0, 2**60]),
            "floats": np.float32([1.5, -2, np.inf, 0, 7]),
        }
        for source, keys in kinds.items():
            for target, values in kinds.items():
                table = {
                    f"keys_{source}": keys[:4].tolist(),
                    f"values_{target}": values[1:].tolist(),
                }
                self.check("LabelEncoder", Open(keys[::-1]), ml=2, **table)
        table = {"keys_tensor": np.float64([np.nan, 2]), "values_tensor": np.float64([3, 4])}
        table = {k: numpy_helper.from_array(v) for k, v in table.items()}
        table["default_tensor"] = numpy_helper.from_array(np.float64([9]))
        self.check("LabelEncoder", np.float64([2, np.nan, 1]), ml=4, **table)
        self.refuses(
            "needs 2", "LabelEncoder", np.int64([1]), keys_int64s=[1, 2], values_floats=[1.0]
        )

    def test_categories(self):
        for x in (strings(["b", "z"], ["a", "b"]), np.int64([[1, 7], [0, 3]])):
            self.check("LabelEncoder", x, classes_strings=["a", "b"], default_int64=-4, ml=1)
            self.check("CategoryMapper", x, cats_strings=["b", "a"], cats_int64s=[7, 3])
        self.check("OneHotEncoder", strings(["b"], ["z"]), cats_strings=["c", "b"])
        for dtype in ("i8", "f4", "f8"):
            self.check("OneHotEncoder", np.array([3, 1.5, 2], dtype), cats_int64s=[3, 1])
        self.refuses("does not allow", "OneHotEncoder", np.int64([2]), cats_int64s=[1], zeros=0)


class MapTest(ClassicalTest):
    def check_map(self, op, given, vector, **settings):
        """ONNX Runtime takes the dictionary `given`, and onnxc the vector that stands for it."""
        model, feeds, _ = self.build(op, vector, **settings)
        key = TensorProto.STRING if isinstance(next(iter(given)), str) else TensorProto.INT64
        value = helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(vector.dtype), [])
        model.graph.input[0].type.CopyFrom(helper.make_map_type_proto(key, value))
        assert_close(self.execute(model, feeds, [])[0], run_ort(model, {"x0": given})[0])
        return model

    def test_dict_vectorizer(self):
        given, vector = {"c": 2.0, "a": 4.0, "other": 1.0}, np.float32([2, 0, 4])
        model = self.check_map("DictVectorizer", given, vector, string_vocabulary=list("cba"))
        self.assertIn('#define MODEL_X0_KEYS {"c", "b", "a"}', generate(model, file="model.h"))
        self.assert_refused(model, {"x0": vector[:2]}, "[3]")

        model.graph.node.append(model.graph.node[0])
        model.graph.node[1].output[0] = "z"
        model.graph.output.append(helper.make_empty_tensor_value_info("z"))
        self.assertEqual(len(run_onnxc(model, {"x0": vector})), 2)
        model.graph.node[1].attribute[0].strings[0] = b"d"
        self.assert_refused(model, {"x0": vector}, "different keys")

    def test_cast_map(self):
        given = {3: 2.5, 1: -4.0}
        for kind in ("TO_FLOAT", "TO_INT64"):
            self.check_map("CastMap", given, np.float32([-4, 2.5]), cast_to=kind)
            vector = np.float32([0, -4, 0, 2.5, 0])
            self.check_map("CastMap", given, vector, cast_to=kind, map_form="SPARSE", max_map=5)

    def test_zip_map(self):
        x = self.floats(3, 2)
        model, feeds, _ = self.build("ZipMap", x, classlabels_strings=["no", "yes"])
        assert_close(run_onnxc(model, feeds)[0], x)
        self.assertIn('#define MODEL_Y0_KEYS {"no", "yes"}', generate(model, file="model.h"))
        self.refuses("labels", "ZipMap", x, classlabels_int64s=[1, 2, 3])


class LinearModelTest(ClassicalTest):
    def test_regressor(self):
        for targets, transform in ((1, "NONE"), (3, "NONE"), (3, "SOFTMAX"), (2, "LOGISTIC")):
            weights = {
                "coefficients": self.numbers(4 * targets),
                "intercepts": self.numbers(targets),
            }
            x = Open(self.floats(5, 4))
            self.check("LinearRegressor", x, targets=targets, post_transform=transform, **weights)

    def test_classifier(self):
        for transform in TRANSFORMS:
            for rows, labels in ((3, [7, 8, 9]), (2, [1, 0])):
                weights = {"coefficients": self.numbers(4 * rows), "intercepts": self.numbers(rows)}
                weights |= {"classlabels_ints": labels, "post_transform": transform}
                self.check("LinearClassifier", Open(self.floats(9, 4)), outputs=2, **weights)

    def test_support_vector_regressor(self):
        for settings in combinations(kernel_type=KERNELS, one_class=[0, 1]):
            settings |= {"support_vectors": self.numbers(6 * 4), "coefficients": self.numbers(6)}
            settings |= {"kernel_params": [0.3, 0.5, 3.0], "rho": [0.1], "n_supports": 6}
            self.check("SVMRegressor", Open(self.floats(9, 4)), **settings)
        self.check(
            "SVMRegressor",
            self.floats(2, 4),
            coefficients=self.numbers(4),
            rho=[0.5],
            kernel_params=[0.0] * 3,
        )

    def test_support_vector_classifier(self):
        for kernel in KERNELS:
            for counts in ([2, 3], [2, 1, 3], [1, 2, 2, 1]):
                classes, vectors = len(counts), sum(counts)
                pairs = classes * (classes - 1) // 2
                settings = {
                    "classlabels_strings": list("wxyz")[:classes],
                    "coefficients": self.numbers((classes - 1) * vectors),
                    "support_vectors": self.numbers(vectors * 4),
                    "kernel_params": [0.3, 0.5, 2.0],
                    "rho": self.numbers(pairs),
                    "kernel_type": kernel,
                    "vectors_per_class": counts,
                }
                for odds in ({}, {"prob_a": self.numbers(pairs), "prob_b": self.numbers(pairs)}):
                    self.check(
                        "SVMClassifier", Open(self.floats(9, 4)), outputs=2, **settings, **odds
                    )


class TreeTest(ClassicalTest):
    TREES, SPLITS = 5, 7  # each is a full tree, in which node k's children are 2k + 1 and 2k + 2

    def features(self, dtype="f4"):
        """Often equal to a threshold, and sometimes missing."""
        return Open(self.rng.choice([-1, 0, 0.5, 1, 2, np.nan], (60, 4)).astype(dtype))

    def splits(self, count):
        return {
            "nodes_featureids": self.rng.integers(4, size=count).tolist(),
            "nodes_missing_value_tracks_true": self.rng.integers(2, size=count).tolist(),
        }

    def forest(self, role, targets, weights=None):
        size = 2 * self.SPLITS + 1
        trees, numbers = np.divmod(np.arange(self.TREES * size), size)
        is_leaf = numbers >= self.SPLITS
        votes = int(is_leaf.sum()) * targets
        return self.splits(len(trees)) | {
            "nodes_treeids": trees.tolist(),
            "nodes_nodeids": numbers.tolist(),
            "nodes_modes": np.where(is_leaf, "LEAF", self.rng.choice(TESTS, len(trees))).tolist(),
            "nodes_values": self.rng.choice([0, 0.5, 1], len(trees)).tolist(),
            "nodes_truenodeids": np.where(is_leaf, 0, 2 * numbers + 1).tolist(),
            "nodes_falsenodeids": np.where(is_leaf, 0, 2 * numbers + 2).tolist(),
            f"{role}_treeids": trees[is_leaf].repeat(targets).tolist(),
            f"{role}_nodeids": numbers[is_leaf].repeat(targets).tolist(),
            f"{role}_ids": (np.arange(votes) % targets).tolist(),
            f"{role}_weights": (weights or self.floats)(votes).tolist(),
        }

    def shares(self, count):
        return self.rng.random(count) / self.TREES

    def test_regressor(self):
        aggregates = ["SUM", "AVERAGE", "MIN", "MAX"]
        for settings in combinations(aggregate_function=aggregates, n_targets=[1, 3]):
            settings |= self.forest("target", settings["n_targets"])
            settings["base_values"] = self.numbers(settings["n_targets"])
            for dtype in ("f4", "f8"):
                self.check("TreeEnsembleRegressor", self.features(dtype), **settings)
        forest = self.forest("target", 1, self.shares)
        self.check(
            "TreeEnsembleRegressor", self.features(), n_targets=1, post_transform="PROBIT", **forest
        )

    def test_classifier(self):
        for transform in TRANSFORMS:
            settings = {"post_transform": transform, "base_values": self.numbers(3)}
            settings |= self.forest("class", 3) | {"classlabels_strings": list("abc")}
            self.check("TreeEnsembleClassifier", self.features(), outputs=2, **settings)

    def test_two_classes_from_one_score(self):
        for settings in (
            self.forest("class", 1),
            self.forest("class", 1) | {"post_transform": "LOGISTIC"},
            self.forest("class", 1) | {"post_transform": "LOGISTIC", "base_values": [0.3]},
        ):
            settings["classlabels_int64s"] = [0, 1]
            self.check("TreeEnsembleClassifier", self.features(), outputs=2, ml=1, **settings)

    def test_two_classes_from_one_probability(self):
        """ONNX Runtime 1.26 gives [-p, p] here, unlike 1.24 and scikit-learn."""
        settings = self.forest("class", 1, self.shares) | {"classlabels_int64s": [0, 1]}
        x = np.nan_to_num(self.features().array)
        self.check("TreeEnsembleClassifier", x, outputs=2, oracle=run_reference, **settings)

    def test_newer_encoding(self):
        count, leaves = self.TREES * self.SPLITS, self.SPLITS + 1
        trees, numbers = np.divmod(np.arange(count), self.SPLITS)
        for aggregate, dtype in enumerate(["f4", "f8", "f4", "f8"]):
            modes = self.rng.integers(7, size=count, dtype="u1")
            tensors = {
                "nodes_modes": modes,
                "nodes_splits": self.rng.choice([0, 0.5, 1], count).astype(dtype),
                "leaf_weights": self.floats(self.TREES * leaves, dtype=dtype),
                "membership_values": np.tile([2, 1, 5, np.nan], (modes == 6).sum()).astype(dtype),
            }
            settings = self.splits(count) | {
                k: numpy_helper.from_array(v) for k, v in tensors.items()
            }
            for side, child in (("true", 2 * numbers + 1), ("false", 2 * numbers + 2)):
                is_leaf = child >= self.SPLITS
                ids = np.where(is_leaf, trees * leaves - self.SPLITS, trees * self.SPLITS) + child
                settings[f"nodes_{side}nodeids"] = ids.tolist()
                settings[f"nodes_{side}leafs"] = is_leaf.astype(int).tolist()
            settings["leaf_targetids"] = self.rng.integers(2, size=self.TREES * leaves).tolist()
            settings["tree_roots"] = list(range(0, count, self.SPLITS))
            x = self.features(dtype)
            self.check(
                "TreeEnsemble",
                x,
                n_targets=2,
                aggregate_function=aggregate,
                ml=5,
                **settings,
            )

    def test_the_newer_encoding_numbers_its_transforms_as_onnx_does(self):
        """ONNX Runtime 1.26 swaps these two, and onnx.reference applies neither."""
        tensors = {"nodes_modes": np.uint8([0]), "nodes_splits": np.float32([0])}
        tensors["leaf_weights"] = np.float32([2, -1])
        stump = {k: numpy_helper.from_array(v) for k, v in tensors.items()}
        stump |= {"nodes_trueleafs": [1], "nodes_truenodeids": [0], "nodes_featureids": [0]}
        stump |= {"nodes_falseleafs": [1], "nodes_falsenodeids": [1], "tree_roots": [0]}
        stump |= {"leaf_targetids": [0, 1], "n_targets": 2, "ml": 5}
        powers = np.exp(np.float32([[2, 0], [0, -1]]))
        for number, want in ((1, powers / powers.sum(1)[:, None]), (2, powers / (1 + powers))):
            x = np.float32([[-1], [1]])
            model, feeds, _ = self.build("TreeEnsemble", x, post_transform=number, **stump)
            assert_close(self.execute(model, feeds, [])[0], want)

    def test_broken_trees(self):
        for name, value, words in (
            ("nodes_featureids", 4, "feature 4"),
            ("nodes_truenodeids", 99, "no node 99"),
            ("nodes_truenodeids", 0, "cycle"),
            ("nodes_modes", "BRANCH", "nodes_modes"),
            ("target_ids", 1, "target 1"),
        ):
            forest = self.forest("target", 1)
            forest[name][0] = value
            self.refuses(words, "TreeEnsembleRegressor", self.floats(1, 4), n_targets=1, **forest)


class SideBySideTreeTest(TreeTest):
    TREES = 11
    OPTIONS = ["--target", "aarch64"]
