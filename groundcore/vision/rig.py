"""Where the people stand, where the camera is on the robot, and how far the workspace goes."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from groundcore.errors import WordgroundError

PLACES = ("camera", "opposite")
AXES = ("x", "y", "z")
WORKSPACE = '{"x": [0.2, 0.8], "y": [-0.4, 0.4], "z": [0, 0.5]} in metres, or {"pixels": [x0, y0, x1, y1]}'


@dataclass(frozen=True)
class Rig:
    """The speaker makes the request, and the listener is the robot. Each is at the camera, or opposite it."""

    speaker: str = "camera"
    listener: str = "camera"
    pose: tuple[tuple[float, ...], ...] | None = None  # from the camera's frame to the robot's, whose z is up
    workspace: tuple[tuple[str, tuple[float, ...]], ...] = ()  # bounds by axis, in the robot's frame if there is one

    @classmethod
    def of(cls, camera: Any) -> Rig:
        """Read a mapping like camera.json."""
        if not isinstance(camera, Mapping):
            return cls()
        places = {name: camera.get(name, "camera") for name in ("speaker", "listener")}
        for name, place in places.items():
            if place not in PLACES:
                raise WordgroundError(f'the {name} must be "camera" or "opposite", not {place!r}.')
        return cls(**places, pose=_pose(camera.get("pose")), workspace=_workspace(camera.get("workspace")))

    def settings(self) -> dict[str, Any]:
        """Return what is not as by default, as camera.json has it."""
        written = {**vars(self), "workspace": dict(self.workspace)}
        return {own.name: written[own.name] for own in fields(self) if getattr(self, own.name) != own.default}

    def is_opposite(self, viewer: str) -> bool:
        return getattr(self, viewer, "camera") == "opposite"

    @property
    def up(self) -> tuple[float, ...] | None:
        """Return the robot's z in the camera's frame."""
        return self.pose[2][:3] if self.pose else None

    @property
    def is_bounded(self) -> bool:
        return any(axis in AXES for axis, _ in self.workspace)

    def for_robot(self, points: ArrayLike) -> NDArray[np.float64]:
        pose = np.array(self.pose) if self.pose else np.eye(4)
        return np.asarray(points) @ pose[:3, :3].T + pose[:3, 3]

    def holds(self, points: ArrayLike) -> NDArray[np.bool_]:
        """Say which rows of x, y and z in the camera's frame lie in the workspace."""
        low, high = np.array([dict(self.workspace).get(axis, (-np.inf, np.inf)) for axis in AXES]).T
        placed = self.for_robot(points)
        return ((placed >= low) & (placed <= high)).all(-1)

    def shows(self, x: float, y: float) -> bool:
        x0, y0, x1, y1 = dict(self.workspace).get("pixels", (0, 0, np.inf, np.inf))
        return x0 <= x < x1 and y0 <= y < y1


KEYS = tuple(own.name for own in fields(Rig))


def numbers_in(value: Any) -> NDArray[np.float64]:
    """Return all the numbers of a list or a matrix in one row; none if it holds anything else."""
    try:
        numbers = np.asarray(value.get("data") if isinstance(value, Mapping) else value, float).ravel()
    except TypeError, ValueError:
        return np.zeros(0)
    return numbers if np.isfinite(numbers).all() else np.zeros(0)


def _pose(value: Any) -> tuple[tuple[float, ...], ...] | None:
    if value is None:
        return None
    if len(numbers := numbers_in(value)) == 16:
        pose, turn = numbers.reshape(4, 4), numbers.reshape(4, 4)[:3, :3]
        if (
            np.allclose(pose[3], (0, 0, 0, 1))
            and np.allclose(turn @ turn.T, np.eye(3), atol=0.02)
            and np.linalg.det(turn) > 0
        ):
            return tuple(map(tuple, pose.tolist()))
    raise WordgroundError(
        "the pose must be the 4 x 4 matrix, by rows and in metres, that takes the camera's frame to the robot's."
    )


def _workspace(value: Any) -> tuple[tuple[str, tuple[float, ...]], ...]:
    if value is None:
        return ()
    bounds = {key: numbers_in(own) for key, own in value.items()} if isinstance(value, Mapping) else {}
    sizes = {**dict.fromkeys(AXES, 2), "pixels": 4}
    if not bounds or any(
        len(own) != sizes.get(key) or (np.diff(own.reshape(2, -1).T) <= 0).any() for key, own in bounds.items()
    ):
        raise WordgroundError(f"the workspace must be like {WORKSPACE}, with each low end first.")
    return tuple((key, tuple(own.tolist())) for key, own in bounds.items())
