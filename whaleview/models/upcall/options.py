"""The settings that a recipe can give for training the network."""

from dataclasses import dataclass

from whaleview.base.errors import require


@dataclass(frozen=True)
class UpcallOptions:
    """How long to train, and how many channels the network's first layers have."""

    epochs: float = 12.0
    width: int = 32

    def __post_init__(self) -> None:
        require(self.epochs > 0, "epochs must be above 0.")
        require(4 <= self.width <= 128, "width must be from 4 to 128.")
