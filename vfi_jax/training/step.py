"""The jitted steps, data-parallel over every device of every process."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Float, PyTree

from vfi_jax.errors import VfiError
from vfi_jax.methods.weights import Params
from vfi_jax.ops.types import Image
from vfi_jax.training.losses import squared_errors
from vfi_jax.training.optimisers import make_optimiser
from vfi_jax.training.settings import Settings
from vfi_jax.training.task import Batch, Metrics, Task

# Caps the PSNR of an exact copy at 80 dB.
LEAST_SQUARED_ERROR = 1e-8
# Keeps convolutions off YNNPACK, whose gradients for filters are slow.
CPU_OPTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_DOT,LIBRARY_FUSION_TYPE_REDUCE"
}


class State(NamedTuple):
    params: Params
    optimiser: optax.OptState


class Outcome(NamedTuple):
    """The same on every process."""

    metrics: Metrics
    finite: Bool[Array, ""]
    stop: Bool[Array, ""]


class Sample(NamedTuple):
    psnr: Float[Array, ""]
    drawn: Image
    truth: Image


class Stepper:
    """Holds a copy of the state on each device, and splits each batch among them."""

    def __init__(self, task: Task, settings: Settings) -> None:
        if settings.batch_size % jax.device_count():
            raise VfiError(
                f"config.batch_size={settings.batch_size} does not divide among "
                f"{jax.device_count()} devices"
            )
        # In process order, so that each process holds consecutive rows.
        devices = sorted(jax.devices(), key=lambda device: device.process_index)
        mesh = Mesh(np.array(devices), ("batch",))
        self._everywhere = NamedSharding(mesh, PartitionSpec())
        self._by_row = NamedSharding(mesh, PartitionSpec("batch"))
        self._task, self._optimiser = task, make_optimiser(settings)
        self._frozen = settings.frozen
        self._key = jax.random.key(settings.seed)
        self._train = jax.jit(
            self._update,
            donate_argnums=0,
            out_shardings=self._everywhere,
            compiler_options=CPU_OPTIONS if jax.default_backend() == "cpu" else None,
        )
        self._validate = jax.jit(self._sample, out_shardings=self._everywhere)

    def initial_state(self, params: Params | None = None) -> State:
        """From `params`, or else from the seed."""
        params = jax.jit(self._task.init)(self._key) if params is None else params
        if unknown := sorted({*self._frozen} - {*params}):
            raise VfiError(f"config.frozen: {unknown[0]!r} is not one of {', '.join(params)}")
        state = jax.device_get(State(params, jax.jit(self._optimiser.init)(self._trained(params))))
        return self._place(state, self._everywhere)

    def abstract_state(self) -> State:
        """Shapes placed on these devices, to restore a checkpoint from any others into."""
        params = jax.eval_shape(self._task.init, self._key)
        return jax.tree.map(
            lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=self._everywhere),
            State(params, jax.eval_shape(self._optimiser.init, self._trained(params))),
        )

    def train(self, state: State, batch: Batch, stop: bool) -> tuple[State, Outcome]:
        """Takes this process's rows, and its wish to stop, which all processes then share."""
        wishes = np.full(jax.local_device_count(), stop)
        state, outcome = self._train(state, *self._place((batch, wishes), self._by_row))
        return state, jax.device_get(outcome)

    def validate(self, state: State, batch: Batch) -> Sample:
        return jax.device_get(self._validate(state.params, self._place(batch, self._by_row)))

    def _update(
        self, state: State, batch: Batch, wishes: Bool[Array, " devices"]
    ) -> tuple[State, Outcome]:
        trained = self._trained(state.params)
        (loss, metrics), gradient = jax.value_and_grad(
            lambda trained: self._task.loss({**state.params, **trained}, batch), has_aux=True
        )(trained)
        precondition = getattr(self._task, "precondition", lambda step: step)
        step, optimiser = self._optimiser.update(precondition(gradient), state.optimiser, trained)
        params = {**state.params, **optax.apply_updates(trained, precondition(step))}  # type: ignore[dict-item]
        metrics = {"loss": loss, **metrics, "gradient_norm": optax.tree.norm(gradient)}
        finite = jnp.isfinite(loss + metrics["gradient_norm"] + optax.tree.norm(params))
        return State(params, optimiser), Outcome(metrics, finite, wishes.any())

    def _trained(self, params: Params) -> Params:
        return {name: part for name, part in params.items() if name not in self._frozen}

    def _sample(self, params: Params, batch: Batch) -> Sample:
        drawn, truth = jnp.clip(self._task.predict(params, batch), 0, 1), batch["truth"]
        errors = jnp.maximum(squared_errors(drawn, truth), LEAST_SQUARED_ERROR)
        return Sample(jnp.mean(-10 * jnp.log10(errors)), drawn[0], truth[0])

    @staticmethod
    def _place(local: PyTree[np.ndarray], sharding: NamedSharding) -> Any:
        return jax.tree.map(lambda x: jax.make_array_from_process_local_data(sharding, x), local)
