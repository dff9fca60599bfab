import jax.numpy as jnp
import numpy as np
from pytest import approx
from scipy.special import expit

from kinedge_export.models.lstm import init_lstm_layer, run_lstm_sequence, run_lstm_step


def test_sequence_and_single_steps_match_lstm_equations():
    rng = np.random.default_rng(0)
    layer, values = init_lstm_layer(3, 4, rng), np.float32(rng.normal(size=(6, 2, 3)))
    hidden = cell = np.zeros((2, 4))
    for step, sequence_hidden in zip(
        values, run_lstm_sequence(layer, jnp.asarray(values)), strict=True
    ):
        step_hidden, _ = run_lstm_step(layer, step, hidden, cell)
        i, f, o, g = np.split(step @ layer["matrix"] + hidden @ layer["recurrent"], 4, axis=1)
        cell = expit(f + 1) * cell + expit(i) * np.tanh(g)
        hidden = expit(o) * np.tanh(cell)
        assert step_hidden == approx(hidden, abs=1e-6)
        assert np.array(sequence_hidden) == approx(hidden, abs=1e-6)
