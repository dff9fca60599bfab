"""Gradient descent in JAX, for every network of the package."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from kinedge_export.models.backbone import Weights


class Optimizer:
    """Holds `weights`, and updates them to minimize the mean of `loss(weights, batch)`."""

    def __init__(
        self,
        loss: Callable[[Weights, Any], Any],
        weights: Weights,
        transformation: optax.GradientTransformation,
    ) -> None:
        @partial(jax.jit, donate_argnums=(0, 1))
        def compute_update(
            weights: Weights, state: Any, batch: Any, scale: float
        ) -> tuple[Weights, Any, jax.Array]:
            value, backpropagate = jax.vjp(lambda weights: loss(weights, batch), weights)
            [gradient] = backpropagate(jnp.full_like(value, 1 / value.size))
            updates, state = transformation.update(gradient, state, weights)
            updates = jax.tree.map(lambda update: scale * update, updates)
            return optax.apply_updates(weights, updates), state, value

        self._compute_update = compute_update
        self._weights = jax.tree.map(jnp.array, weights)
        self._state = jax.jit(transformation.init)(self._weights)

    def update_weights(self, batch: Any, learning_rate_scale: float = 1.0) -> jax.Array:
        """Take one step, and return the loss before it.

        Both are computed asynchronously, while the caller prepares the next batch.
        """
        loss: jax.Array
        self._weights, self._state, loss = self._compute_update(
            self._weights, self._state, batch, learning_rate_scale
        )
        return loss

    def get_weights(self) -> Weights:
        """Return a copy of the current weights as NumPy arrays."""
        weights: Weights = jax.tree.map(np.array, self._weights)
        return weights


def compute_cross_entropy(
    logits: jax.Array, allowed_classes: jax.Array, label_weight: float
) -> jax.Array:
    """Return, for each step, the negative log probability of all `allowed_classes` together.

    The last class is background. Steps that exclude it are multiplied by `label_weight`.
    """
    log_total = jax.nn.logsumexp(logits, axis=-1)
    log_allowed = jax.nn.logsumexp(jnp.where(allowed_classes, logits, -1e4), axis=-1)
    return (log_total - log_allowed) * jnp.where(allowed_classes[..., -1], 1, label_weight)
