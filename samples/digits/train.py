"""Trains the digit classifier, and writes digits.onnx, digits_int8.onnx and the data beside them.

Needs torch, scikit-learn, onnx and onnxruntime. The data is scikit-learn's copy of "Optical
Recognition of Handwritten Digits" (E. Alpaydin and C. Kaynak, UCI Machine Learning Repository),
under CC BY 4.0.
"""

import numpy as np
import onnx
import onnxruntime
import torch
from onnxruntime import quantization
from sklearn.datasets import load_digits
from torch import nn

HELD_OUT = 360  # the last images are never trained on


class Digits(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, 3, padding=1)
        self.dense = nn.Linear(32 * 2 * 2, 10)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        x = torch.max_pool2d(torch.relu(self.conv1(image)), 2)
        x = torch.max_pool2d(torch.relu(self.conv2(x)), 2)
        return self.dense(x.flatten(1))


def train(images: torch.Tensor, labels: torch.Tensor) -> Digits:
    torch.manual_seed(0)
    network = Digits()
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(30):
        for batch in torch.randperm(len(images)).split(32):
            scores = network(images[batch])
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, labels[batch], label_smoothing=0.02).backward()
            optimizer.step()
    return network.eval()


def export(network: Digits, path: str) -> None:
    network.register_forward_hook(lambda _module, _inputs, scores: scores.softmax(1))
    torch.onnx.export(
        network,
        (torch.zeros(1, 1, 8, 8),),
        path,
        input_names=["image"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load(path)
    for node in model.graph.node:  # "/conv1/Conv" becomes "conv1"
        node.name = node.name.lstrip("/").split("/")[0].lower()
    onnx.save(model, path)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, images: np.ndarray) -> None:
        self.feeds = ({"image": image[None]} for image in images)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self.feeds, None)


def accuracy(path: str, images: np.ndarray, labels: np.ndarray) -> float:
    session = onnxruntime.InferenceSession(path)
    guesses = [session.run(None, {"image": image[None]})[0].argmax() for image in images]
    return float(np.mean(guesses == labels))


def main() -> None:
    torch.set_num_threads(1)
    data = load_digits()
    images, labels = (data.images[:, None] / 16).astype(np.float32), data.target
    network = train(torch.tensor(images[:-HELD_OUT]), torch.tensor(labels[:-HELD_OUT]))
    export(network, "digits.onnx")
    quantization.quantize_static(
        "digits.onnx",
        "digits_int8.onnx",
        Calibration(images[:200]),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
    )
    np.savez_compressed("calibration.npz", image=images[:300])
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    np.savez_compressed("held_out.npz", image=images, labels=labels.astype(np.uint8))
    np.save("seven.npy", images[labels == 7][:1])
    for path in ("digits.onnx", "digits_int8.onnx"):
        print(f"{path}: {accuracy(path, images, labels):.1%} of {HELD_OUT} held-out images")


if __name__ == "__main__":
    main()
