"""model_run_in on two threads at once, under ThreadSanitizer."""

import subprocess

import numpy as np
import onnx
from harness import ModelTest, assert_close, make_model, node, onnxc, run_ort

# Each thread has its own arena and input. With an argument they share the static arena instead,
# which is a race that the sanitizer must see.
PROGRAM = r"""
#include <pthread.h>
#include <stdio.h>
#include "model.h"

static struct Job {
    _Alignas(MODEL_ARENA_ALIGN) char arena[MODEL_ARENA_BYTES];
    float x[MODEL_X_COUNT], y[MODEL_Y_COUNT];
    int shares, status;
} jobs[2];

static void *work(void *data)
{
    struct Job *j = data;

    for (int i = 0; i < 10; i++)
        j->status |= j->shares ? model_run(j->x, j->y) : model_run_in(j->arena, j->x, j->y);
    return NULL;
}

int main(int count, char **arguments)
{
    pthread_t threads[2];

    for (int i = 0; i < 2; i++) {
        jobs[i].shares = count > 1;
        if (!fread(jobs[i].x, sizeof jobs[i].x, 1, stdin))
            return 2;
    }
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, &jobs[i]);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < 2; i++)
        fwrite(jobs[i].y, sizeof jobs[i].y, 1, stdout);
    return jobs[0].status | jobs[1].status;
}
"""


class Reentrancy(ModelTest):
    def network(self):
        """Float and integer convolutions, a pool, a recurrent loop and a softmax."""
        constants = {
            "w": self.floats(8, 3, 3, 3),
            "step": np.float32(1 / 8),
            "zero": np.int8(0),
            "w8": self.rng.integers(-2, 3, (8, 8, 3, 3), np.int8),
            "steps": np.int64([8, 1, 16]),
            "W": self.floats(1, 16, 16) / 30,
            "R": self.floats(1, 16, 4),
        }
        nodes = [
            node("Conv", ["x", "w"], ["a"], pads=[1] * 4),
            node("QuantizeLinear", ["a", "step", "zero"], ["q"]),
            node("ConvInteger", ["q", "w8"], ["i"], pads=[1] * 4),
            node("DequantizeLinear", ["i", "step"], ["b"]),
            node("AveragePool", ["b"], ["p"], kernel_shape=[2, 2], strides=[2, 2]),
            node("Reshape", ["p", "steps"], ["s"]),
            node("LSTM", ["s", "W", "R"], ["h"], hidden_size=4),
            node("Softmax", ["h"], ["y"]),
        ]
        return make_model(nodes, {"x": self.floats(1, 3, 8, 8)}, constants=constants)

    def test_two_threads(self):
        folder = self.folder
        model, inputs = self.network(), self.floats(2, 1, 3, 8, 8)
        wanted = np.concatenate([run_ort(model, {"x": x})[0].ravel() for x in inputs])
        onnx.save(model, folder / "model.onnx")
        (folder / "main.c").write_text(PROGRAM)

        def run(*arguments):
            # The sanitizer's memory layout predates the randomisation of newer kernels.
            command = ["setarch", "-R", folder / "a.out", *arguments]
            return subprocess.run(command, input=inputs.tobytes(), capture_output=True, check=False)

        for target, goal in (("generic", "ram"), ("native", "speed"), ("cortex-m4", "speed")):
            with self.subTest(target):
                done = onnxc("model.onnx", "--target", target, "--optimize", goal, cwd=folder)
                self.assertEqual(done.returncode, 0, done.stderr)
                build = "gcc -O1 -march=native -fsanitize=thread main.c model.c -lm"
                subprocess.run(build.split(), cwd=folder, check=True)
                done = run()
                self.assertEqual((done.returncode, done.stderr), (0, b""))
                assert_close(np.frombuffer(done.stdout, "f4"), wanted)
        self.assertIn(b"data race", run("share").stderr)
