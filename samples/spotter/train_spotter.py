"""Trains a spotter of four words on speech from espeak-ng, and writes spotter.onnx and words.wav.

Needs torch, scipy, espeak-ng and onnxc. It has heard no real voice, so it won't suit one.
"""

import subprocess
import tempfile

import numpy as np
import torch
from scipy.io import wavfile
from scipy.signal import resample_poly
from torch import nn

RATE, FRAME, HOP, BANDS, WIDTH = 8000, 256, 160, 24, 32
WINDOW = FRAME + 48 * HOP
WORDS = ["yes", "no", "stop", "go"]  # class 0 is anything else
OTHERS = "please and then we can left right up down cat house seven never yellow garden".split()
VOICES = ["m1", "m2", "m4", "m5", "m6", "m7", "f1", "f2", "f4", "f5"]
HELD_OUT = ["m3", "f3"]

rng = np.random.default_rng(0)


def say(word: str, voice: str) -> np.ndarray:
    speed, pitch = rng.integers(130, 200), rng.integers(30, 70)
    command = ["espeak-ng", "--stdout", f"-ven-us+{voice}", f"-s{speed}", f"-p{pitch}", word]
    pcm = np.frombuffer(subprocess.check_output(command), "<i2", offset=44)  # after the WAV header
    return np.asarray(resample_poly(np.trim_zeros(pcm), RATE, 22050))[: WINDOW - 2 * HOP]


def with_noise(signal: np.ndarray) -> np.ndarray:
    noise = rng.standard_normal(len(signal)) * 10 ** rng.uniform(0, 2.5)
    return np.asarray(signal * rng.uniform(0.2, 1) + noise).clip(-32768, 32767).astype(np.int16)


def make_batch(spoken: list[tuple[np.ndarray, int]], size: int) -> tuple[np.ndarray, list[int]]:
    """A word counts only if nearly all of it is in the window."""
    clips, labels = [], []
    for index in rng.integers(len(spoken), size=size):
        sound, label = spoken[index]
        start = int(rng.integers(WINDOW - len(sound)))
        if rng.random() < 0.3:
            shown = int(len(sound) * rng.uniform(0, 0.4))
            start, label = (WINDOW - shown if rng.random() < 0.5 else shown - len(sound)), 0
        line = np.zeros(3 * WINDOW)
        line[WINDOW + start :][: len(sound)] = sound
        clips.append(with_noise(line[WINDOW : 2 * WINDOW]))
        labels.append(label)
    return np.stack(clips), labels


def mel_filters() -> torch.Tensor:
    mels = torch.log1p(torch.linspace(0, RATE / 2, FRAME // 2 + 1) / 700)
    centres = torch.linspace(0, float(mels[-1]), BANDS + 2)
    return (1 - (mels[:, None] - centres[1:-1]).abs() / centres[1]).clamp(min=0)


def block(inputs: int, dilation: int) -> nn.Module:
    """No layer pads in time, so that every one can be streamed."""
    convolution = nn.Conv1d(inputs, WIDTH, 3, dilation=dilation)
    return nn.Sequential(convolution, nn.BatchNorm1d(WIDTH), nn.ReLU())


class Spotter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.taper, self.filters = torch.hann_window(FRAME) / 32768, mel_filters()
        self.blocks = nn.Sequential(block(BANDS, 1), *(block(WIDTH, d) for d in (2, 4, 8)))
        self.dense = nn.Linear(WIDTH, 1 + len(WORDS))

    def forward(self, pcm: torch.Tensor) -> torch.Tensor:
        spectrum = torch.stft(
            pcm.float(), FRAME, HOP, window=self.taper, center=False, return_complex=False
        )
        power = spectrum.square().sum(-1).transpose(1, 2)
        bands = (power @ self.filters + 1e-4).log().transpose(1, 2)
        return self.dense(self.blocks(bands).mean(-1))


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    texts = [*enumerate(WORDS, 1)] * 6 + [(0, word) for word in OTHERS] * 2
    spoken = [(say(word, voice), label) for voice in VOICES for label, word in texts]
    network, steps = Spotter(), 1000
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in range(steps):
        clips, labels = make_batch(spoken, 32)
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(torch.tensor(clips)), torch.tensor(labels)).backward()
        optimizer.step()
        schedule.step()

    clips = make_batch(spoken, 200)[0]
    with tempfile.TemporaryDirectory() as folder:
        model, data = f"{folder}/spotter.onnx", f"{folder}/clips.npy"
        np.save(data, clips)
        torch.onnx.export(
            nn.Sequential(network, nn.Softmax(-1)).eval(),
            (torch.tensor(clips[:1]),),
            model,
            input_names=["pcm"],
            output_names=["probabilities"],
            opset_version=17,
            dynamo=False,
        )
        subprocess.check_call(["onnxc", "quantize", model, "--data", data, "-o", "spotter.onnx"])

    said = ["yes", "house", "stop", "no", "go"]
    sounds = [np.pad(say(word, HELD_OUT[i % 2]), RATE // 3) for i, word in enumerate(said)]
    wavfile.write("words.wav", RATE, with_noise(np.concatenate(sounds)))


if __name__ == "__main__":
    main()
